iolaus_library(pmi iolaus_base)
