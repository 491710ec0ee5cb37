iolaus_library(proxy iolaus_iofwd iolaus_pmi iolaus_tree)
iolaus_program(iolaus-proxy SOURCES main.cpp USES iolaus_proxy)
