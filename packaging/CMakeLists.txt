add_subdirectory(completions)

install(FILES modulefile DESTINATION ${CMAKE_INSTALL_DATADIR}/modulefiles/iolaus RENAME ${PROJECT_VERSION})

set(manual ${CMAKE_INSTALL_DATAROOTDIR}/doc/iolaus)
install(FILES ../LICENSE ../README.md DESTINATION ${manual} OPTIONAL)
install(DIRECTORY ../docs DESTINATION ${manual})
