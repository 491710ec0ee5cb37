find_package(GTest REQUIRED)
# Tests take far longer to optimise than to run.
add_compile_options(-O0 -U_FORTIFY_SOURCE -Wno-conversion)

# Each directory of unit/ is one program.
file(GLOB unit_directories CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(directory IN LISTS unit_directories)
  file(GLOB sources CONFIGURE_DEPENDS unit/${directory}/*.cpp)
  if(sources)
    add_executable(unit_${directory} ${sources})
    target_link_libraries(unit_${directory} PRIVATE iolaus_launcher iolaus_proxy GTest::gmock GTest::gtest_main)
    target_compile_definitions(unit_${directory} PRIVATE IOLAUS_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
    add_test(NAME unit.${directory} COMMAND unit_${directory} --gtest_brief=1)
    set_tests_properties(unit.${directory} PROPERTIES LABELS "unit;quick")
  endif()
endforeach()

# Each file of e2e/ is one test. These look at how ranks share the CPUs, so nothing may run beside them.
set(need_idle_machine e2e.placement e2e.report e2e.waiting)
# With the unit tests, these take about a minute.
set(quick compatibility dialects hosts input iolaus_command launch options output_files pmi_wire pmix pool terminal)
list(TRANSFORM quick PREPEND e2e.)
find_program(IOLAUS_PYTEST NAMES pytest-3 pytest REQUIRED)
file(GLOB e2e_files CONFIGURE_DEPENDS e2e/test_*.py)
foreach(file IN LISTS e2e_files)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "e2e.\\1" name ${file})
  add_test(NAME ${name} COMMAND ${IOLAUS_PYTEST} -q -rs -p no:cacheprovider ${file})
  set_tests_properties(${name} PROPERTIES LABELS e2e TIMEOUT 600
    ENVIRONMENT "IOLAUS_TEST_PREFIX=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
  if(name IN_LIST need_idle_machine)
    set_tests_properties(${name} PROPERTIES LABELS "e2e;idle-machine" RUN_SERIAL ON)
  elseif(name IN_LIST quick)
    set_tests_properties(${name} PROPERTIES LABELS "e2e;quick")
  endif()
endforeach()

file(GLOB nested CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file IN LISTS nested)
  get_filename_component(directory ${list_file} DIRECTORY)
  add_subdirectory(${directory})
endforeach()
