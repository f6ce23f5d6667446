# eurekactl is I/O-bound, so a higher optimisation level would only increase the build time.
add_compile_options($<$<CONFIG:Release>:-O1>)

eurekapeer_library(ctl USES client)
eurekapeer_program(eurekactl ctl)
