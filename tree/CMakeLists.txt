iolaus_library(tree iolaus_base)
