iolaus_library(iofwd iolaus_base)
