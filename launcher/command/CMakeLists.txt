iolaus_program(iolaus SOURCES main.cpp batch_job.cpp control_request.cpp remote_command.cpp running_jobs.cpp top.cpp
               views.cpp USES iolaus_launcher)
