iolaus_library(base Threads::Threads ${IOLAUS_LIBEVENT} ${CMAKE_DL_LIBS} rt) # glibc before 2.34 has shm_unlink in librt
target_include_directories(iolaus_base PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(iolaus_base SYSTEM PRIVATE ${libevent_INCLUDE_DIRS})
target_include_directories(iolaus_base SYSTEM PUBLIC ${hwloc_INCLUDE_DIRS})
target_compile_definitions(iolaus_base PRIVATE IOLAUS_HWLOC_DIR="${hwloc_LIBDIR}")
target_compile_definitions(iolaus_base PUBLIC IOLAUS_VERSION="${PROJECT_VERSION}")

if(IOLAUS_SHARED_DEPENDENCIES)
  target_link_libraries(iolaus_base PUBLIC fmt::fmt PRIVATE spdlog::spdlog)
else()
  target_include_directories(iolaus_base SYSTEM
    PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>
    PRIVATE $<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_INCLUDE_DIRECTORIES>)
  set_source_files_properties(log.cpp PROPERTIES COMPILE_DEFINITIONS "FMT_HEADER_ONLY;SPDLOG_FMT_EXTERNAL")
  # The headers of later versions call more of fmt than log.cpp provides.
  if(fmt_VERSION VERSION_GREATER_EQUAL 10)
    target_compile_definitions(iolaus_base PUBLIC FMT_HEADER_ONLY)
  endif()
endif()
# Since fmt 12.2, fmt/core.h declares fmt::format only on request. Under fmt 9, fmt/format.h is far slower to compile.
if(fmt_VERSION VERSION_GREATER_EQUAL 12.2)
  target_compile_definitions(iolaus_base PUBLIC FMT_DEPRECATED_HEAVY_CORE)
endif()
set_source_files_properties(child_start.cpp log.cpp spawn.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# A child that shares our memory would leave a sanitizer's bookkeeping behind in it.
set_source_files_properties(child_start.cpp spawn.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=address,thread)
