# Loading settings is not a hot path, so a higher optimisation level would only increase the build
# time.
add_compile_options($<$<CONFIG:Release>:-O1>)

eurekapeer_library(settings USES net protocol PRIVATE absl::time yaml-cpp)
