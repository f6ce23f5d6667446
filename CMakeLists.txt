cmake_minimum_required(VERSION 4.4)
project(eurekapeer VERSION 0.2.0 LANGUAGES CXX)

option(EUREKAPEER_TESTS "Build the tests" OFF)
option(EUREKAPEER_PRECOMPILE_HEADERS "Precompile the common headers" ${PROJECT_IS_TOP_LEVEL})
set(EUREKAPEER_SANITIZE "" CACHE STRING "The value of -fsanitize")

include(cmake/client-dependencies.cmake)
include(cmake/targets.cmake)

# A parent project gets only the client library.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_subdirectory(registry/base)
  add_subdirectory(registry/protocol)
  add_subdirectory(registry/net)
  add_subdirectory(registry/client)
  return()
endif()

include(cmake/dependencies.cmake)
add_subdirectory(registry)
add_subdirectory(operator)
include(cmake/install.cmake)
if(EUREKAPEER_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples/discover)
endif()
