eurekapeer_library(resources USES kube protocol)
