iolaus_program(iolaus SOURCES main.cpp batch_job.cpp control_request.cpp remote_command.cpp running_jobs.cpp top.cpp
               views.cpp USES iolaus_launcher)

# A pool puts this directory first in PATH, so that every mpiexec in it is ours.
set(pool_links ${PROJECT_BINARY_DIR}/${IOLAUS_PRIVATE_DIR}/pool-bin)
file(MAKE_DIRECTORY ${pool_links})
foreach(name mpiexec mpirun mpiexec.hydra)
  file(CREATE_LINK ../../../bin/mpiexec.iolaus ${pool_links}/${name} SYMBOLIC)
endforeach()
install(DIRECTORY ${pool_links} DESTINATION ${IOLAUS_PRIVATE_DIR})
