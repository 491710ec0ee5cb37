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
  # Of the launcher and the proxy, only the parts that parse are worth the time to compile.
  foreach(part launcher/hosts/* launcher/options/* launcher/tasks/l* launcher/tasks/task_file
          launcher/tasks/task_options launcher/pool/host_options launcher/insight/html_text launcher/insight/time_left
          proxy/gpu_lists proxy/insight/py* proxy/insight/frames proxy/placement/grammar
          proxy/placement/gpu_numbering proxy/placement/visible_gpus proxy/pmix/greeting)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${part}.cpp)
    string(MAKE_C_IDENTIFIER fuzzed_${part} library)
    add_library(${library} OBJECT ${sources})
    target_link_libraries(${library} PUBLIC iolaus_iofwd iolaus_pmi iolaus_tree CLI11::CLI11
                          nlohmann_json::nlohmann_json)
    target_link_libraries(fuzzer PRIVATE ${library})
  endforeach()
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--gc-sections)
endif()
