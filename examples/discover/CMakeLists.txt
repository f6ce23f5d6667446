cmake_minimum_required(VERSION 4.4)
project(discover LANGUAGES CXX)

set(EUREKAPEER_GIT "" CACHE STRING "A git URL to build the library from, if it is not installed")
if(EUREKAPEER_GIT)
  include(FetchContent)
  FetchContent_Declare(eurekapeer GIT_REPOSITORY ${EUREKAPEER_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(eurekapeer)
elseif(NOT TARGET eurekapeer::client)
  find_package(eurekapeer 0.1 REQUIRED)
endif()

add_executable(discover main.cpp)
target_link_libraries(discover PRIVATE eurekapeer::client)
