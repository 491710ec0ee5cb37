# The libraries that ranks preload. They run inside the user's programs, so they need nothing but libc,
# and are built the same whatever the build type: optimised, and without instrumentation.
string(REGEX REPLACE "-fsanitize[^ ]*|--coverage" "" CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS}")
string(REGEX REPLACE "-fsanitize[^ ]*|--coverage" "" CMAKE_C_FLAGS "${CMAKE_C_FLAGS}")
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")

add_library(iolaus-wait MODULE fabric_hooks.cpp intel_mpi.cpp mpi_hooks.cpp next_symbol.cpp
            pcontrol_hooks.cpp poll_hooks.cpp rank.cpp waiter.cpp weak_references.cpp)
add_library(iolaus-crash MODULE crash_handler.cpp)

foreach(library iolaus-wait iolaus-crash)
  target_include_directories(${library} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${library} PRIVATE -O2 -foptimize-sibling-calls -fno-sanitize=all -fno-exceptions -fno-rtti -U_GLIBCXX_ASSERTIONS
                         -fasynchronous-unwind-tables -ftls-model=initial-exec)
  target_link_options(${library} PRIVATE -fno-sanitize=all LINKER:--no-undefined,--as-needed,-z,now)
  # Before glibc 2.34, dlsym is in libdl; see old_glibc.hpp.
  target_link_libraries(${library} PRIVATE -Wl,--push-state,--no-as-needed,-l:libdl.so.2,--pop-state)
  set_target_properties(${library} PROPERTIES
    LINKER_LANGUAGE C
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${IOLAUS_PRIVATE_DIR})
  install(TARGETS ${library} LIBRARY DESTINATION ${IOLAUS_PRIVATE_DIR})
endforeach()
