# Everything comes from the system's packages.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.0)
pkg_check_modules(libevent REQUIRED libevent_core>=2.1)

# Each shared library costs every launch a fraction of a millisecond, twice.
if(IOLAUS_SHARED_DEPENDENCIES)
  find_library(IOLAUS_LIBEVENT event_core HINTS ${libevent_LIBRARY_DIRS} REQUIRED)
else()
  find_library(IOLAUS_LIBEVENT NAMES libevent_core.a event_core HINTS ${libevent_LIBRARY_DIRS} REQUIRED)
endif()
