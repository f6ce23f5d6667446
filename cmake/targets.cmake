# Defines how a source directory becomes a target.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # No source uses modules, and the scan slows the build.
add_compile_definitions(EUREKAPEER_VERSION="${PROJECT_VERSION}")
# The Abseil of Debian 12 does not include <cstdint>, and includes <ciso646>, which warns.
add_compile_options("SHELL:-include cstdint" -Wno-cpp)
if(PROJECT_IS_TOP_LEVEL)
  include(${CMAKE_CURRENT_LIST_DIR}/options.cmake)
  set(target_prefix "")
else()
  set(target_prefix eurekapeer_)  # The parent project may also define `net` or `client`.
endif()

# The dependencies that every directory may use.
add_library(${target_prefix}common INTERFACE)
target_include_directories(${target_prefix}common INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(${target_prefix}common INTERFACE cxx_std_23)
# A libstdc++ that was configured for an old glibc, as conda-forge's is, uses CLOCK_REALTIME for
# timed waits. A clock step would then stall a wait, and an infinite timeout would busy-loop.
target_compile_definitions(${target_prefix}common INTERFACE _GLIBCXX_USE_PTHREAD_COND_CLOCKWAIT=1)
target_link_libraries(${target_prefix}common INTERFACE
  absl::btree absl::flat_hash_map absl::flat_hash_set absl::strings
  fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)

# Precompiles the library headers that take several seconds to parse in each translation unit.
if(EUREKAPEER_PRECOMPILE_HEADERS)
  file(CONFIGURE OUTPUT precompiled_headers.cpp CONTENT "")
  add_library(precompiled-headers OBJECT ${PROJECT_BINARY_DIR}/precompiled_headers.cpp)
  target_link_libraries(precompiled-headers PRIVATE common)
  target_precompile_headers(precompiled-headers PRIVATE
    <algorithm> <chrono> <condition_variable> <expected> <filesystem> <functional> <map> <random>
    <ranges> <set> <thread> <variant> <absl/container/btree_map.h> <absl/container/btree_set.h>
    <absl/container/flat_hash_map.h> <fmt/format.h> <nlohmann/json.hpp>)
endif()

# eurekapeer_speed_up_build(TARGET)
function(eurekapeer_speed_up_build target)
  # A target's files share most of their headers, so they are compiled as one translation unit.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(EUREKAPEER_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM precompiled-headers)
  endif()
endfunction()

# eurekapeer_library(NAME [USES target...] [PRIVATE target...] [EXCLUDE regex])
# Defines a library of the sources in and below the current directory, except a program's sources.
function(eurekapeer_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCLUDE" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources main.cpp command_line.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCLUDE})
  endif()
  string(PREPEND name "${target_prefix}")
  list(TRANSFORM arg_USES PREPEND "${target_prefix}")
  add_library(${name} STATIC ${sources})
  eurekapeer_speed_up_build(${name})
  target_link_libraries(${name} PUBLIC ${target_prefix}common ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

# eurekapeer_program(NAME target...)
# Defines a program from main.cpp and command_line.cpp in the current directory.
function(eurekapeer_program name)
  # Optimising CLI11 would take longer than most libraries, and the parser runs only once.
  add_library(${name}-command-line STATIC command_line.cpp)
  target_compile_options(${name}-command-line PRIVATE -O0 -U_FORTIFY_SOURCE)
  target_link_libraries(${name}-command-line PRIVATE common CLI11::CLI11)

  add_executable(${name} main.cpp)
  eurekapeer_speed_up_build(${name})
  # The linker keeps the first instantiation of each template, so the unoptimised library is last.
  set_target_properties(${name} PROPERTIES LINK_LIBRARIES_STRATEGY REORDER_FREELY)
  target_link_libraries(${name} PRIVATE ${ARGN} ${name}-command-line)
endfunction()
