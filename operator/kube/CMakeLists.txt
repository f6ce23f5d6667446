eurekapeer_library(kube USES net PRIVATE absl::time yaml-cpp ${PROMETHEUS_LIBRARY})
