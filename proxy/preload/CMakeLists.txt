# The library that ranks preload. It runs inside the user's programs, so it needs nothing but libc,
# and is built the same whatever the build type: optimised, and without instrumentation.
string(REGEX REPLACE "-fsanitize[^ ]*|--coverage" "" CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS}")
string(REGEX REPLACE "-fsanitize[^ ]*|--coverage" "" CMAKE_C_FLAGS "${CMAKE_C_FLAGS}")
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")

add_library(iolaus-wait MODULE fabric_hooks.cpp intel_mpi.cpp mpi_hooks.cpp next_symbol.cpp
            pcontrol_hooks.cpp poll_hooks.cpp rank.cpp waiter.cpp weak_references.cpp)
target_include_directories(iolaus-wait PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(iolaus-wait PRIVATE -O2 -foptimize-sibling-calls -fno-sanitize=all -fno-exceptions -fno-rtti -U_GLIBCXX_ASSERTIONS
                       -fasynchronous-unwind-tables -ftls-model=initial-exec)
target_link_options(iolaus-wait PRIVATE -fno-sanitize=all LINKER:--no-undefined,--as-needed,-z,now)
target_link_libraries(iolaus-wait PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(iolaus-wait PROPERTIES
  LINKER_LANGUAGE C
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${IOLAUS_PRIVATE_DIR})
install(TARGETS iolaus-wait LIBRARY DESTINATION ${IOLAUS_PRIVATE_DIR})
