eurekapeer_library(bridge USES peers)
