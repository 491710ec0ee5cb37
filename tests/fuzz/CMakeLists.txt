set(target_sources typed_targets.cpp wire_targets.cpp targets.cpp)

add_executable(fuzz_replay replay_test.cpp ${target_sources})
target_link_libraries(fuzz_replay PRIVATE iolaus_launcher GTest::gmock GTest::gtest_main)
target_compile_definitions(fuzz_replay PRIVATE IOLAUS_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")
set_target_properties(fuzz_replay PROPERTIES UNITY_BUILD ON)
add_test(NAME unit.fuzz_replay COMMAND fuzz_replay --gtest_brief=1)
set_tests_properties(unit.fuzz_replay PROPERTIES LABELS unit)

# The script `run` configures such a build.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzzer fuzzer.cpp ${target_sources})
  foreach(folder hosts options) # the rest of the launcher parses nothing
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/launcher/${folder}/*.cpp)
    add_library(fuzzed_${folder} OBJECT ${sources})
    target_link_libraries(fuzzed_${folder} PUBLIC iolaus_iofwd iolaus_pmi iolaus_tree CLI11::CLI11)
    target_link_libraries(fuzzer PRIVATE fuzzed_${folder})
  endforeach()
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
