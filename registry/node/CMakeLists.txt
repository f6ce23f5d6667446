eurekapeer_library(node USES cache replication)
