# The simulation defines operator new and much of the C library, and so does a sanitizer.
if(IOLAUS_SANITIZE OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

file(GLOB own_sources CONFIGURE_DEPENDS os/*.cpp programs/*.cpp cluster.cpp exchange.cpp scenario.cpp)

# The product's libraries are linked as they are, with two exceptions.
# base/ is compiled again, without the files that os/base_*.cpp replace.
file(GLOB base_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/base/*.cpp)
list(FILTER base_sources EXCLUDE REGEX "/(child_start|log|spawn|worker)\\.cpp$")
set_source_files_properties(${base_sources} PROPERTIES UNITY_GROUP base)
set_source_files_properties(${PROJECT_SOURCE_DIR}/base/files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS "list_directory=list_real_directory;read_link=read_real_link")

# The class Proxy is compiled again under another name, with stand-ins for all services but PMI.
file(GLOB proxy_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proxy/proxy*.cpp)
set_source_files_properties(${proxy_sources} programs/iolaus.cpp PROPERTIES UNITY_GROUP iolaus)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proxy/services.hpp)
file(READ ${PROJECT_SOURCE_DIR}/proxy/services.hpp declarations)
string(REGEX MATCHALL "make_[a-z_]+" left_out_services "${declarations}")
list(REMOVE_ITEM left_out_services make_pmi_service make_pmix_service)
list(TRANSFORM left_out_services APPEND =make_idle_service)

set(unpack_envelope _ZN6iolaus15unpack_envelopeENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)

add_library(simulation OBJECT ${own_sources} ${base_sources} ${proxy_sources})
target_link_libraries(simulation PUBLIC iolaus_launcher iolaus_proxy)
# If the product needs something else from a file that we replace, the archive supplies it, and ours still win.
target_link_options(simulation PUBLIC LINKER:--wrap=${unpack_envelope},--allow-multiple-definition)
target_include_directories(simulation SYSTEM PRIVATE ${libevent_INCLUDE_DIRS})
target_compile_definitions(simulation PRIVATE Proxy=ProxyWithPmiOnly ${left_out_services}
  make_pmix_service=make_pmix_subscriber IOLAUS_UNPACK_ENVELOPE="${unpack_envelope}" IOLAUS_HWLOC_DIR="")
target_compile_options(simulation PRIVATE $<$<CONFIG:Release>:-O1>)
list(FILTER own_sources EXCLUDE REGEX "/(iolaus|memory)\\.cpp$")
set_source_files_properties(${own_sources} PROPERTIES UNITY_GROUP own)
set_target_properties(simulation PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

add_executable(simulate faults.cpp judge.cpp main.cpp targets.cpp)
target_link_libraries(simulate PRIVATE simulation)
set_target_properties(simulate PROPERTIES UNITY_BUILD ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_simulated ${unit_sources})
target_link_libraries(unit_simulated PRIVATE simulation GTest::gmock GTest::gtest_main)
set_target_properties(unit_simulated PROPERTIES UNITY_BUILD ON)
add_test(NAME unit.simulated COMMAND unit_simulated --gtest_brief=1)
set_tests_properties(unit.simulated PROPERTIES LABELS "unit;quick")

# Enough hosts for a tree as deep as that of 10,000.
add_test(NAME simulation.targets COMMAND simulate targets hosts=1100)
add_test(NAME simulation.faults COMMAND simulate faults seeds=400)
set_tests_properties(simulation.targets simulation.faults PROPERTIES LABELS simulation TIMEOUT 600)
