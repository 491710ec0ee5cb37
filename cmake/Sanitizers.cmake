# With IOLAUS_SANITIZE, every program writes its reports to sanitizer-reports/ in the build tree.
if(NOT IOLAUS_SANITIZE)
  return()
endif()

add_compile_options(-fsanitize=${IOLAUS_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
if(IOLAUS_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Checks on every pointer double the compile time, and add little to ASan's.
  add_compile_options(-fno-sanitize=null,alignment,vptr,pointer-overflow
                      --param=asan-instrumentation-with-call-threshold=0)
endif()
add_link_options(-fsanitize=${IOLAUS_SANITIZE})
# g++'s shared UBSan ignores log_path beside ASan, and a shared ASan refuses to follow an LD_PRELOAD.
add_link_options("$<$<CXX_COMPILER_ID:GNU>:-static-libasan;-static-libubsan;-static-libtsan>")

set(reports ${PROJECT_BINARY_DIR}/sanitizer-reports)
file(MAKE_DIRECTORY ${reports})
file(CHMOD ${reports} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_WRITE GROUP_EXECUTE
                                  WORLD_READ WORLD_WRITE WORLD_EXECUTE) # some tests change user
set(IOLAUS_SANITIZER_SOURCES ${PROJECT_BINARY_DIR}/sanitizer_options.c)
configure_file(${CMAKE_CURRENT_LIST_DIR}/sanitizer_options.c.in ${IOLAUS_SANITIZER_SOURCES} @ONLY)
