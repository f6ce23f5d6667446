# The dependencies of the client library, for both building and linking it.
find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(ZLIB 1.2.12 REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
# cpprestsdk's CMake package requires components that this project does not use.
find_library(CPPREST_LIBRARY cpprest REQUIRED)
