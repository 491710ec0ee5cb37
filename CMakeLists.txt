cmake_minimum_required(VERSION 3.20)
project(Iolaus VERSION 0.1.0 DESCRIPTION "An MPI process manager" LANGUAGES C CXX)

option(IOLAUS_TESTS "Build the tests" OFF)
option(IOLAUS_WERROR "Treat warnings as errors" OFF)
option(IOLAUS_SHARED_DEPENDENCIES "Use shared libstdc++, libevent, spdlog and fmt, at a cost in start-up" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

foreach(folder base iofwd pmi tree proxy launcher man packaging)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

if(IOLAUS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
