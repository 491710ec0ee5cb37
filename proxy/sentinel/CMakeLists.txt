iolaus_program(signal-sentinel PRIVATE SOURCES main.cpp)
