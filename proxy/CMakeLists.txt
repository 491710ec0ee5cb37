iolaus_library(proxy iolaus_iofwd iolaus_pmi iolaus_tree nlohmann_json::nlohmann_json)
iolaus_program(iolaus-proxy SOURCES main.cpp USES iolaus_proxy)
iolaus_order_for_startup(iolaus-proxy)
