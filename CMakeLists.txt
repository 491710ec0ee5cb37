cmake_minimum_required(VERSION 3.21)
project(Iolaus VERSION 0.3.0 DESCRIPTION "An MPI process manager" LANGUAGES C CXX)

option(IOLAUS_TESTS "Build the tests" OFF)
option(IOLAUS_WERROR "Treat warnings as errors" OFF)
option(IOLAUS_SHARED_DEPENDENCIES "Use shared libstdc++, libevent, spdlog and fmt, at a cost in start-up" OFF)
option(IOLAUS_WHOLE_LIBRARIES "In a unity build, compile each library at once: the least CPU time" OFF)
set(IOLAUS_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Compiling a directory at once is several times quicker; a debug build prefers small rebuilds.
if(NOT DEFINED CMAKE_UNITY_BUILD AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  set(CMAKE_UNITY_BUILD ON)
endif()
# The time goes to the kernel and to loading the programs, so -O3's larger code buys nothing.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/StartupOrder.cmake)

foreach(directory base iofwd pmi tree proxy launcher man packaging)
  add_subdirectory(${directory})
endforeach()

if(IOLAUS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
