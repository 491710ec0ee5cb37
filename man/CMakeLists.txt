file(GLOB pages CONFIGURE_DEPENDS *.1)
install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

foreach(name mpiexec mpirun mpiexec.hydra)
  file(CREATE_LINK mpiexec.iolaus.1 ${CMAKE_CURRENT_BINARY_DIR}/${name}.1 SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endforeach()
