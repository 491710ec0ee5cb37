# How our libraries and programs are built. The build tree has the layout of an installation,
# bin/ and lib/iolaus/, so programs find each other in either.
set(IOLAUS_PRIVATE_DIR lib/iolaus)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
if(CMAKE_UNITY_BUILD)
  # g++ takes the sources for headers.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()
# Proxies read from the network. A packager's flags may have chosen a level of fortification already.
add_compile_options(-fstack-protector-strong)
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT CMAKE_CXX_FLAGS MATCHES "_FORTIFY_SOURCE")
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()
if(IOLAUS_WERROR)
  add_compile_options(-Werror)
endif()

# iolaus_sources(VARIABLE): the .cpp files here and below, but for main.cpp and for directories
# with a CMakeLists.txt of their own, which are added as subdirectories.
function(iolaus_sources variable)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  file(GLOB nested CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  foreach(list_file IN LISTS nested)
    get_filename_component(directory ${list_file} DIRECTORY)
    list(FILTER sources EXCLUDE REGEX "^${directory}/")
    add_subdirectory(${directory})
  endforeach()
  list(FILTER sources EXCLUDE REGEX "(^|/)main\\.cpp$")
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# iolaus_unite_directories(TARGET): in a unity build, each subdirectory is one translation unit, which
# keeps rebuilds short and many cores busy.
function(iolaus_unite_directories target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    set(group top)
    if(source MATCHES "^([^/]+)/")
      set(group ${CMAKE_MATCH_1})
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# iolaus_library(DIRECTORY USED...): the static library iolaus_DIRECTORY.
function(iolaus_library directory)
  iolaus_sources(sources)
  add_library(iolaus_${directory} STATIC ${sources})
  target_link_libraries(iolaus_${directory} PUBLIC ${ARGN})
  if(NOT IOLAUS_WHOLE_LIBRARIES)
    iolaus_unite_directories(iolaus_${directory})
  endif()
endfunction()

# iolaus_program(NAME [PRIVATE] SOURCES ... USES ...): installed in bin/, or in lib/iolaus/.
function(iolaus_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program PRIVATE "" "SOURCES;USES")
  set(directory bin)
  if(program_PRIVATE)
    set(directory ${IOLAUS_PRIVATE_DIR})
  endif()
  add_executable(${name} ${program_SOURCES} ${IOLAUS_SANITIZER_SOURCES})
  target_link_libraries(${name} PRIVATE ${program_USES})
  target_link_options(${name} PRIVATE LINKER:--gc-sections,--as-needed)
  # ASan must intercept libstdc++'s throw.
  if(NOT IOLAUS_SHARED_DEPENDENCIES AND NOT IOLAUS_SANITIZE)
    target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc)
  endif()
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory})
  install(TARGETS ${name} RUNTIME DESTINATION ${directory})
endfunction()

# iolaus_program_link(PROGRAM NAME): another name for a program in bin/.
function(iolaus_program_link program name)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  file(CREATE_LINK ${program} ${PROJECT_BINARY_DIR}/bin/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/bin/${name} DESTINATION bin)
endfunction()
