iolaus_library(tree iolaus_base ${IOLAUS_SODIUM})
target_include_directories(iolaus_tree SYSTEM PRIVATE ${sodium_INCLUDE_DIRS})
