eurekapeer_library(peers USES resources settings client PRIVATE absl::time)
