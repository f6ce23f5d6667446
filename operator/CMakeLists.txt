# The operator is I/O-bound, so an optimisation level above -O1 would only increase the build time.
add_compile_options($<$<CONFIG:Release>:-O1>)

add_subdirectory(kube)
add_subdirectory(resources)
add_subdirectory(peers)
add_subdirectory(bridge)
eurekapeer_program(eureka-operator peers bridge http_server)
