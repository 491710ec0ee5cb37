iolaus_program(iolaus-tm PRIVATE SOURCES main.cpp library.cpp USES iolaus_tree ${CMAKE_DL_LIBS})
