# find_package(eurekapeer) defines the target eurekapeer::client.
include(${CMAKE_CURRENT_LIST_DIR}/client-dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/eurekapeer-targets.cmake)
