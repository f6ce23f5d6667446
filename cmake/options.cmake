# Compiler options. They apply only if this is the top-level project.

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE -O2)
set(CMAKE_CXX_FLAGS_DEBUG "-Og -g")  # Compiles as fast as -O0, and runs many times faster.

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-Wl,--as-needed)

if(EUREKAPEER_SANITIZE)
  add_compile_options(-fsanitize=${EUREKAPEER_SANITIZE} -fno-sanitize-recover=all -g1)
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)  # -Wtsan reports Asio's atomic fence.
  add_link_options(-fsanitize=${EUREKAPEER_SANITIZE})
else()
  add_compile_options(-fPIE -fstack-protector-strong -fstack-clash-protection
                      $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-fcf-protection>)
  add_compile_definitions(_FORTIFY_SOURCE=3)
  add_link_options(-pie -Wl,-z,relro,-z,now,-z,noexecstack)
endif()
