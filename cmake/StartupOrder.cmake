# A launch calls an eighth of the functions, and they lie all over the programs. Linked side by side, they
# cost a few page faults instead of dozens. `./dev order` renews their list; a stale one only costs time.
include(CheckCXXSymbolExists)
include(CheckLinkerFlag)

set(startup_list ${CMAKE_CURRENT_LIST_DIR}/startup_functions.txt)
set(IOLAUS_STARTUP_SCRIPT ${PROJECT_BINARY_DIR}/startup_order.ld)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${startup_list})
file(STRINGS ${startup_list} sections REGEX "^[^#]")
list(TRANSFORM sections REPLACE "(.+)" "*(.text.\\1 .text.startup.\\1 .text.unlikely.\\1)")
list(JOIN sections "\n" sections)
file(CONFIGURE OUTPUT ${IOLAUS_STARTUP_SCRIPT} CONTENT "SECTIONS { .text.hot : {\n@sections@\n} } INSERT BEFORE .text;\n")
# GNU ld and lld know INSERT; gold and mold do not.
check_linker_flag(CXX "-T;${IOLAUS_STARTUP_SCRIPT}" IOLAUS_LINKER_ORDERS_SECTIONS)

# Packed relocations take the loader one page to read instead of thirty. glibc knows them since 2.36.
check_linker_flag(CXX "LINKER:--fatal-warnings,-z,pack-relative-relocs" IOLAUS_LINKER_PACKS_RELOCATIONS)
check_cxx_symbol_exists(DT_RELR elf.h IOLAUS_LOADER_UNPACKS_RELOCATIONS)

function(iolaus_order_for_startup program)
  if(IOLAUS_LINKER_PACKS_RELOCATIONS AND IOLAUS_LOADER_UNPACKS_RELOCATIONS)
    target_link_options(${program} PRIVATE LINKER:-z,pack-relative-relocs)
  endif()
  if(IOLAUS_LINKER_ORDERS_SECTIONS AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
    target_link_options(${program} PRIVATE -T ${IOLAUS_STARTUP_SCRIPT})
    set_property(TARGET ${program} APPEND PROPERTY LINK_DEPENDS ${IOLAUS_STARTUP_SCRIPT})
  endif()
endfunction()
