# The dependencies of the programs, in addition to those of the client library.
find_package(CLI11 REQUIRED)
find_package(yaml-cpp REQUIRED)
# find_library is used where a CMake package is missing or requires unused components.
find_library(PROMETHEUS_LIBRARY prometheus-cpp-core REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
