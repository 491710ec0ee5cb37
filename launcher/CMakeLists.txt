iolaus_library(launcher iolaus_iofwd iolaus_pmi iolaus_tree CLI11::CLI11 nlohmann_json::nlohmann_json)
