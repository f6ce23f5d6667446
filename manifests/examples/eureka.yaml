# Three peers and a bridge, to apply after manifests/install.yaml. The chart creates these itself.
apiVersion: eurekapeer.io/v1alpha1
kind: EurekaPeer
metadata:
  name: eureka
spec:
  replicas: 3
---
apiVersion: eurekapeer.io/v1alpha1
kind: EurekaBridge
metadata:
  name: eureka
spec:
  cluster: eureka
