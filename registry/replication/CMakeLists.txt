eurekapeer_library(replication USES core)
