iolaus_library(proxy iolaus_iofwd iolaus_pmi iolaus_tree PkgConfig::hwloc)
