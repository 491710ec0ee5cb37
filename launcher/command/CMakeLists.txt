iolaus_program(iolaus SOURCES main.cpp running_jobs.cpp top.cpp views.cpp USES iolaus_launcher)
