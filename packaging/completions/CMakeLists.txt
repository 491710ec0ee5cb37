# The launcher writes its own completion scripts, from the table of options.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "Shell completions are left out: the launcher cannot run here")
  return()
endif()

set(bash_script ${CMAKE_CURRENT_BINARY_DIR}/mpiexec.iolaus)
set(zsh_script ${CMAKE_CURRENT_BINARY_DIR}/_mpiexec.iolaus)
add_custom_command(OUTPUT ${bash_script} ${zsh_script}
  COMMAND mpiexec.iolaus --completions bash > ${bash_script}
  COMMAND mpiexec.iolaus --completions zsh > ${zsh_script}
  DEPENDS mpiexec.iolaus VERBATIM)
add_custom_target(completions ALL DEPENDS ${bash_script} ${zsh_script})

set(bash_directory ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${bash_script} DESTINATION ${bash_directory})
install(FILES ${zsh_script} DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

# Bash looks for a script by the command's name.
foreach(name mpiexec mpirun mpiexec.hydra)
  file(CREATE_LINK mpiexec.iolaus ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${bash_directory})
endforeach()
