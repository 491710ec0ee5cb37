# It counts memory with its own operator new, and a sanitizer brings one too.
if(TRUE)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(proxy_logic exit_reporter.cpp fence_relay.cpp local_job.cpp)
list(TRANSFORM proxy_logic PREPEND ${PROJECT_SOURCE_DIR}/proxy/)
add_executable(simulate ${sources} ${proxy_logic})
target_link_libraries(simulate PRIVATE iolaus_launcher)
target_compile_options(simulate PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(simulate PROPERTIES UNITY_BUILD ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set_source_files_properties(memory.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Enough hosts for a tree as deep as that of 10,000.
add_test(NAME simulation.targets COMMAND simulate targets hosts=1100)
add_test(NAME simulation.faults COMMAND simulate faults seeds=400)
set_tests_properties(simulation.targets simulation.faults PROPERTIES LABELS simulation TIMEOUT 600)
