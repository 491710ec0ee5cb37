# The PMIx server: the only program that links libpmix.
set(IOLAUS_PMIX AUTO CACHE STRING "Serve Open MPI through OpenPMIx: ON, OFF or AUTO")
if(IOLAUS_PMIX STREQUAL "AUTO")
  pkg_check_modules(pmix pmix>=4.2)
elseif(IOLAUS_PMIX)
  pkg_check_modules(pmix REQUIRED pmix>=4.2)
endif()
if(NOT IOLAUS_PMIX OR NOT pmix_FOUND)
  message(STATUS "Building without OpenPMIx 4.2 or later: Open MPI programs will not run")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
iolaus_program(iolaus-pmix PRIVATE SOURCES ${sources} USES iolaus_base ${pmix_LINK_LIBRARIES})
target_include_directories(iolaus-pmix SYSTEM PRIVATE ${pmix_INCLUDE_DIRS})
set_target_properties(iolaus-pmix PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
# libpmix must not bind to our static libevent, nor give way to one that LD_LIBRARY_PATH brings.
target_link_options(iolaus-pmix PRIVATE LINKER:--exclude-libs,libevent_core.a,--disable-new-dtags)
