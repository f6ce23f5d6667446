# Name prefix of all objects. Defaults to the release name.
fullnameOverride: ""

# Added to the chart's objects, the peers' Service and all pods.
commonLabels: {}
# Added to the pods of the operator and of the peers.
podLabels: {}
podAnnotations: {}

# One image contains the operator, the registry and eurekactl. hack/image builds it.
image:
  repository: localhost/eurekapeer
  tag: dev
  # Pins the image, as in sha256:...
  digest: ""
  pullPolicy: IfNotPresent
  # Names of image pull Secrets.
  pullSecrets: []

# Additional namespaces to serve, each a name or {name: shop, apps: ["SHOP-*"]}. Each must exist. It
# gets a client Secret with its own password, valid only for those apps, and a Role with which
# the operator can write that Secret and bridge the namespace.
namespaces: []

# Also serves each namespace that has all these labels, such as {eurekapeer.io/serve: "true"}. Its
# annotation eurekapeer.io/apps limits its apps. This gives the operator a ClusterRole.
namespaceSelector: {}

# Adds EurekaPeers and EurekaBridges to the roles view, edit and admin, through ClusterRoles.
aggregatedRoles: false

# The EurekaPeer. Every key except `enabled` is copied into its spec: see
# `kubectl explain eurekapeer.spec`. `replicas` defaults to 3, and `helm upgrade` preserves
# the count from `kubectl scale` unless this value changes. `clients.secretName` names the client Secrets.
peer:
  enabled: true

# The EurekaBridge's spec. By default it exports from the release's namespace and all served ones.
bridge:
  enabled: true

# Also accepts nodeSelector, tolerations, affinity and priorityClassName.
operator:
  replicas: 2
  # Failover delay after the leader crashes. A lower value causes more API writes.
  leaseSeconds: 15
  resources:
    requests:
      cpu: 10m
      memory: 32Mi

# External routes to the dashboard. Each also exposes the API, which requires a login too. Browsers
# send their password with each request, so use TLS.
ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecretName: ""
  annotations: {}
httpRoute:
  enabled: false
  parentRefs: []
  hostnames: []

# Allows ingress to the peers only from this namespace, the served ones, and the sources in `from`.
networkPolicy:
  enabled: false
  from: []

# Both require the Prometheus operator. `serviceMonitor` scrapes the operator and the peers,
# and `alerts` installs the rules in files/alerts.yaml.
serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}

# files/grafana.json in a ConfigMap, with the label that Grafana's sidecar selects.
grafanaDashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
