iolaus_program(iolaus-nameserver SOURCES main.cpp name_server.cpp USES iolaus_pmi)
