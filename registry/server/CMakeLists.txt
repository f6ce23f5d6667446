eurekapeer_library(server USES http client)
eurekapeer_program(eureka-registry server)
