set(target_sources client_targets.cpp link_targets.cpp pool_targets.cpp stage_targets.cpp tool_targets.cpp
    typed_targets.cpp targets.cpp ${PROJECT_SOURCE_DIR}/launcher/command/batch_job.cpp)

add_executable(fuzz_replay replay_test.cpp ${target_sources})
target_link_libraries(fuzz_replay PRIVATE iolaus_launcher iolaus_proxy GTest::gmock GTest::gtest_main)
target_compile_definitions(fuzz_replay PRIVATE IOLAUS_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")
set_target_properties(fuzz_replay PROPERTIES UNITY_BUILD ON)
add_test(NAME unit.fuzz_replay COMMAND fuzz_replay --gtest_brief=1)
set_tests_properties(unit.fuzz_replay PROPERTIES LABELS "unit;quick")

# The script `run` configures such a build.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_compile_options(-O1) # other tests are not optimised
  add_executable(fuzzer fuzzer.cpp ${target_sources})
  target_link_libraries(fuzzer PRIVATE iolaus_launcher iolaus_proxy)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--gc-sections)
endif()
