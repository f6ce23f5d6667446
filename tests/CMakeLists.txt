find_package(EXPAT REQUIRED)
find_package(GTest REQUIRED)
include(GoogleTest)

# Test bodies are many and run once, so optimising them would only slow the build.
add_compile_options(-O0 -U_FORTIFY_SOURCE)

# eurekapeer_tests(DIRECTORY target...)
# Defines one test program from all the C++ files below DIRECTORY.
function(eurekapeer_tests directory)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  add_executable(${directory}-tests ${sources})
  target_link_libraries(${directory}-tests PRIVATE common GTest::gmock_main ${ARGN})
  set_target_properties(${directory}-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  gtest_discover_tests(${directory}-tests DISCOVERY_MODE PRE_TEST)
endfunction()

eurekapeer_tests(registry server client ctl)
eurekapeer_tests(operator kube peers bridge http_server)
eurekapeer_tests(fuzz http bridge kube EXPAT::EXPAT)
eurekapeer_tests(simulation node)

# hack/soak builds this for itself. As a target, it gets the warnings and clang-tidy.
add_library(movable-clock OBJECT nodes/movable_clock.cpp)

# The simulation itself runs long enough to be worth optimising, as do the fuzz targets in a fuzzer.
target_compile_options(simulation-tests PRIVATE $<$<CONFIG:Release>:-O2>)
if(EUREKAPEER_SANITIZE MATCHES fuzzer)
  target_compile_options(fuzz-tests PRIVATE -O2)
endif()
