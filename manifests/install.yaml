# Generated from charts/eurekapeer by hack/manifests.
---
# Source: eurekapeer/crds/eurekabridges.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: eurekabridges.eurekapeer.io
spec:
  group: eurekapeer.io
  scope: Namespaced
  names: {kind: EurekaBridge, plural: eurekabridges, singular: eurekabridge, categories: [eureka]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Cluster, type: string, jsonPath: .spec.cluster}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Services, type: integer, jsonPath: .status.services}
        - {name: Instances, type: integer, jsonPath: .status.instances}
        - {name: Imported, type: integer, jsonPath: .status.imported}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Exports Services to Eureka, and imports Eureka apps as Services.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 63
              message: metadata.name must be a valid label value of at most 63 characters
          properties:
            spec:
              description: The Services and apps to bridge, and the target mesh.
              type: object
              required: [cluster]
              properties:
                cluster:
                  description: The mesh of EurekaPeers, in this namespace, to register with.
                  type: string
                  maxLength: 52
                  pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                namespaces:
                  description: >-
                    Where to look for Services; by default in the bridge's own namespace. Others
                    must be served: in the chart's value `namespaces`, or selected by its
                    `namespaceSelector`.
                  type: array
                  x-kubernetes-list-type: set
                  minItems: 1
                  maxItems: 256
                  items:
                    type: string
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                selectedNamespaces:
                  description: Also look in each namespace that the chart's `namespaceSelector` selects.
                  type: boolean
                sharedApps:
                  description: >-
                    Apps that may have instances from several namespaces without causing a
                    warning. In a name, * matches any text.
                  type: array
                  maxItems: 256
                  items: {type: string, minLength: 1, maxLength: 255}
                export:
                  description: How Services labelled eurekapeer.io/export=true are listed.
                  type: object
                  default: {}
                  properties:
                    address:
                      description: >-
                        Where callers are sent, unless the Service's annotation eurekapeer.io/address
                        says otherwise. Logins outside see only the last four.
                      type: string
                      enum: [Pod, ClusterIP, NodePort, LoadBalancer, Ingress, HTTPRoute]
                      default: Pod
                    outsideAddress:
                      description: >-
                        Where logins outside are sent, for each Service that has such an address,
                        unless its annotation eurekapeer.io/outside-address says otherwise.
                      type: string
                      enum: [NodePort, LoadBalancer, Ingress, HTTPRoute]
                    podLabels:
                      description: >-
                        The keys of the pods' labels that become metadata, less any prefix, unless
                        the Service's annotation eurekapeer.io/pod-labels names others.
                      type: array
                      maxItems: 32
                      items: {type: string, minLength: 1, maxLength: 317}
                    podAnnotations:
                      description: The same for annotations of up to 256 bytes.
                      type: array
                      maxItems: 32
                      items: {type: string, minLength: 1, maxLength: 317}
                followPods:
                  description: >-
                    Lists a self-registered instance as STARTING while its pod is not ready, takes it
                    out of service when the pod starts terminating, and cancels it when the pod is
                    gone.
                  type: boolean
                  default: true
                import:
                  description: Makes Eureka apps into Services in the bridge's own namespace.
                  type: object
                  required: [apps]
                  properties:
                    apps:
                      description: Their names, in which * matches any text.
                      type: array
                      minItems: 1
                      maxItems: 256
                      items: {type: string, minLength: 1, maxLength: 255}
            status:
              description: The state that the operator last observed.
              type: object
              # kstatus tools treat a resource without a status as ready.
              default: {observedGeneration: -1}
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                  format: int64
                services: {description: How many Services have instances listed., type: integer}
                instances: {description: How many instances are listed., type: integer}
                imported: {description: How many apps have a Service., type: integer}
                withdrawing:
                  description: Self-registered instances whose pods are terminating.
                  type: array
                  items:
                    type: object
                    properties:
                      app: {type: string}
                      id: {type: string}
                      namespace: {type: string}
                      pod: {type: string}
                      uid: {type: string}
                      address: {type: string}
                      overridden: {description: Whether the override is the bridge's., type: boolean}
                refused:
                  description: The first 20 Services or apps that could not be bridged in full.
                  type: array
                  items:
                    type: object
                    properties:
                      service: {type: string}
                      app: {type: string}
                      reason: {type: string}
                conditions:
                  description: >-
                    Ready: the bridge keeps the registry and the cluster in sync. AppsApart: no app
                    comes from two namespaces, except those in `sharedApps`.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}

---
# Source: eurekapeer/crds/eurekapeers.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: eurekapeers.eurekapeer.io
spec:
  group: eurekapeer.io
  scope: Namespaced
  names: {kind: EurekaPeer, plural: eurekapeers, singular: eurekapeer, categories: [eureka]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - {name: Cluster, type: string, jsonPath: .spec.cluster, priority: 1}
        - {name: Ready, type: string, jsonPath: .status.ready}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - name: Converged
          type: string
          jsonPath: .status.conditions[?(@.type=="Converged")].status
        - {name: Links, type: string, jsonPath: .status.linksUp}
        - {name: Instances, type: integer, jsonPath: .status.instances}
        - {name: Self-preservation, type: boolean, jsonPath: .status.selfPreservation}
        - {name: URL, type: string, jsonPath: .status.url}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A set of Eureka registries that replicate to each other.
          type: object
          x-kubernetes-validations:
            # A StatefulSet with a longer name cannot label its pods.
            - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$')
              message: >-
                metadata.name must be a valid Service name: at most 52 lower-case letters, digits and dashes,
                starting with a letter
          properties:
            spec:
              description: What to run, or with `external`, what to replicate with.
              type: object
              default: {}
              x-kubernetes-validations:
                - rule: >-
                    !has(self.external) || !(has(self.config) || has(self.template) ||
                    has(self.service) || has(self.auth) || has(self.tls) || has(self.scaleTo))
                  message: an external set must not specify config, template, service, auth, tls or scaleTo
                # A stored set that has both can still be edited.
                - rule: >-
                    !has(self.external) || !has(self.webhooks) ||
                    (oldSelf.hasValue() && has(oldSelf.value().webhooks))
                  optionalOldSelf: true
                  message: an external set must not specify webhooks; specify them on a managed set of its cluster
                - rule: "!has(self.external) || !has(self.clients)"
                  message: an external set has no client Secret; specify clients on a managed set
                - rule: "!has(self.external) || !(has(self.links) || has(self.declared))"
                  message: an external set must not specify links or declared; specify them on a managed set
                - rule: has(self.external) == has(oldSelf.external)
                  message: external cannot be added or removed; create a new set
                - rule: >-
                    has(self.cluster) == has(oldSelf.cluster) &&
                    (!has(self.cluster) || self.cluster == oldSelf.cluster)
                  message: cluster is immutable; create a new set
                - rule: "!has(self.external) || has(self.cluster)"
                  message: an external set must specify cluster
              properties:
                cluster:
                  description: >-
                    Sets of one cluster and namespace form one mesh, with one set of passwords.
                    By default it is the set's own name.
                  type: string
                  maxLength: 52
                  pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                replicas:
                  description: >-
                    How many peers to run. Changing it restarts none of those that stay. Each holds
                    the whole registry and gets every write, so more peers serve more reads only.
                    An external set ignores it.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 32
                  default: 3
                scaleTo:
                  description: >-
                    Sets `replicas` once each time that it changes. It lets Helm or a GitOps tool
                    give a number without reverting `kubectl scale`.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 32
                paused:
                  description: Stops the operator from changing this set's objects. The status is still updated.
                  type: boolean
                config:
                  description: >-
                    Settings of the registry, by their Spring names. Live ones apply at once, and
                    others restart the peers one at a time. If any is invalid, the Ready condition
                    says so and the peers keep their last good settings. Keys for ports, logins,
                    TLS and peers are the operator's. Not for secrets: it goes into a ConfigMap.
                  type: object
                  maxProperties: 256
                  additionalProperties: {type: string, maxLength: 4096}
                template:
                  description: >-
                    Merged into the pod template. A change restarts the peers one at a time. It has
                    only fields that can neither reach a Secret nor change what runs.
                  type: object
                  properties:
                    metadata:
                      description: Added to the operator's own.
                      type: object
                      properties:
                        labels: {type: object, additionalProperties: {type: string}}
                        annotations: {type: object, additionalProperties: {type: string}}
                    spec:
                      description: These mean what they do in a Pod.
                      type: object
                      properties:
                        containers:
                          description: By default the registry requests 50m and 128Mi, with no limit.
                          type: array
                          maxItems: 1
                          items:
                            type: object
                            required: [name]
                            properties:
                              name: {type: string, enum: [registry]}
                              resources: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        nodeSelector: {type: object, additionalProperties: {type: string}}
                        affinity: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        tolerations:
                          type: array
                          items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        topologySpreadConstraints:
                          description: By default the pods spread over nodes. Their `affinity` spreads them over zones.
                          type: array
                          items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        priorityClassName: {type: string}
                        schedulerName: {type: string}
                        terminationGracePeriodSeconds: {type: integer, minimum: 1}
                        dnsConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        hostAliases:
                          type: array
                          items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        securityContext:
                          type: object
                          properties:
                            runAsUser: {type: integer, format: int64, minimum: 1}
                            runAsGroup: {type: integer, format: int64, minimum: 0}
                            fsGroup: {type: integer, format: int64, minimum: 0}
                service:
                  description: The Service that clients use. Its fields mean what they do there.
                  type: object
                  x-kubernetes-validations:
                    - rule: >-
                        self.type == 'LoadBalancer' || !(has(self.loadBalancerClass) ||
                        has(self.loadBalancerIP) || has(self.loadBalancerSourceRanges))
                      message: the loadBalancer fields require the type LoadBalancer
                    - rule: self.type != 'ClusterIP' || !has(self.nodePorts)
                      message: nodePorts requires the type NodePort or LoadBalancer
                  properties:
                    type: {type: string, enum: [ClusterIP, NodePort, LoadBalancer], default: ClusterIP}
                    labels: {type: object, additionalProperties: {type: string}}
                    annotations:
                      description: How a cloud's load balancer is set up, such as with a fixed address.
                      type: object
                      additionalProperties: {type: string}
                    loadBalancerClass: {type: string}
                    loadBalancerIP: {type: string}
                    loadBalancerSourceRanges: {type: array, maxItems: 256, items: {type: string}}
                    externalTrafficPolicy: {type: string, enum: [Cluster, Local]}
                    nodePorts:
                      description: Fixed node ports. By default Kubernetes picks them.
                      type: object
                      properties:
                        http: {type: integer, minimum: 1, maximum: 65535}
                        https: {type: integer, minimum: 1, maximum: 65535}
                    url:
                      description: >-
                        The service URL from outside, as in https://eureka.example/eureka/, or several
                        joined by commas. It becomes the `uri` of those with `network: outside`.
                      type: string
                      maxLength: 2048
                      pattern: ^https?://[^@?# ]+$
                auth:
                  description: Authentication. It applies to the whole mesh, so specify it on one set.
                  type: object
                  properties:
                    anonymous:
                      description: What needs no login. `write` is everything, as on an open server.
                      type: string
                      enum: [none, read, write]
                      default: none
                    secretName:
                      description: >-
                        A Secret with the label eurekapeer.io/use=true, and passwords of your choice
                        under the names of their users, such as `admin` and `client`. Changing one
                        there rotates it.
                      type: string
                      maxLength: 253
                    logins:
                      description: >-
                        Logins for people and VMs. Each gets a Secret SET-login-NAME with `uri`,
                        `username`, `password` and, with TLS, `ca.crt`. They rotate with the rest.
                      type: array
                      maxItems: 64
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name]
                      items:
                        type: object
                        required: [name, role]
                        properties:
                          name:
                            description: The user name, as shown in events and logs.
                            type: string
                            maxLength: 63
                            pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                            x-kubernetes-validations:
                              - rule: >-
                                  !self.matches('^(admin|client|bridge|monitor|mesh|(namespace|peer)-.*)$')
                                message: name is reserved for a login of the operator
                          role:
                            description: A reader only reads. A client also writes to its `apps`.
                            type: string
                            enum: [reader, client, admin]
                          apps:
                            description: By default all. In a name, * matches any text.
                            type: array
                            minItems: 1
                            maxItems: 32
                            items: {type: string, maxLength: 255, pattern: "^[^, ]+$"}
                          reads:
                            description: The apps that it sees. By default all.
                            type: array
                            minItems: 1
                            maxItems: 32
                            items: {type: string, maxLength: 255, pattern: "^[^, ]+$"}
                          network:
                            description: One that is outside cannot reach pods, and sees outside addresses in their place.
                            type: string
                            enum: [inside, outside]
                    generation:
                      description: Increase it to rotate all generated passwords.
                      type: integer
                      format: int64
                      minimum: 0
                    overlap:
                      description: >-
                        How long a rotated password remains valid. Restart the clients within that
                        time. A further rotation waits until it is over.
                      type: string
                      maxLength: 20
                      pattern: ^([0-9]{1,5}[hms])+$
                      default: 24h
                clients:
                  description: The Spring settings in the client Secrets. A pod reads them at startup.
                  type: object
                  properties:
                    secretName:
                      description: Their name in every namespace. By default SET-client.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      x-kubernetes-validations:
                        - rule: "!self.matches('-(admin|monitor|logins|login-.*|passwords|peer)$')"
                          message: the suffix of secretName is reserved for the operator's Secrets
                    fetchInterval:
                      description: How often they fetch changes, from 1s to 999s. By default 1s.
                      type: string
                      pattern: ^[1-9][0-9]{0,2}s$
                    properties:
                      description: >-
                        Further Spring properties. One of the operator's own is replaced, or with an
                        empty value left out. Not for secrets: it also goes into a ConfigMap.
                      type: object
                      maxProperties: 64
                      additionalProperties: {type: string, maxLength: 4096}
                      x-kubernetes-validations:
                        - rule: self.all(name, name.matches('^[a-zA-Z][-._a-zA-Z0-9]{0,199}$'))
                          message: a property name must be a valid environment variable name, with only letters, digits and -._
                tls:
                  description: Serves TLS on port 8762, beside plain HTTP on 8761.
                  type: object
                  required: [secretName]
                  properties:
                    secretName:
                      description: >-
                        A kubernetes.io/tls Secret with the label eurekapeer.io/use=true, for the name
                        SET.NAMESPACE.svc. A renewed certificate applies without a restart.
                      type: string
                      minLength: 1
                      maxLength: 253
                    preferred:
                      description: Points the client Secrets at TLS, while plain HTTP still works.
                      type: boolean
                    required:
                      description: >-
                        Also takes the plain port off the Service, has the pods refuse logins there,
                        and encrypts the calls to them from other peers. Set it once all clients
                        have moved.
                      type: boolean
                webhooks:
                  description: Where to post events. It applies to the whole mesh.
                  type: object
                  required: [secretName]
                  properties:
                    secretName:
                      description: >-
                        A Secret with the label eurekapeer.io/use=true, whose keys are the settings
                        below `eurekapeer.webhooks`, such as `slack.url`.
                      type: string
                      maxLength: 253
                links:
                  description: Other registries whose apps are listed here. They apply to the whole mesh.
                  type: array
                  maxItems: 16
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, secretName]
                    properties:
                      name:
                        description: Links are tried in the order of their names.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                      secretName:
                        description: >-
                          A Secret with the label eurekapeer.io/use=true, the key `uri` and perhaps
                          `ca.crt`, such as a copy of a login's Secret on the other side.
                        type: string
                        minLength: 1
                        maxLength: 253
                      apps:
                        description: The apps to take. By default all. In a name, * matches any text.
                        type: array
                        minItems: 1
                        maxItems: 32
                        items: {type: string, maxLength: 255, pattern: "^[^, ]+$"}
                      mode:
                        description: A fallback's instances are listed while their app has none UP here.
                        type: string
                        enum: [fallback, merge]
                        default: fallback
                declared:
                  description: Instances that have no Eureka client. They apply to the whole mesh.
                  type: array
                  maxItems: 128
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, host, port]
                    properties:
                      name: {type: string, maxLength: 63, pattern: "^[a-z]([-a-z0-9]*[a-z0-9])?$"}
                      app: {description: By default the name., type: string, maxLength: 255}
                      host: {description: A host name or an address., type: string, maxLength: 253}
                      port: {type: integer, minimum: 1, maximum: 65535}
                      secure: {description: Whether the port takes HTTPS., type: boolean}
                      metadata:
                        description: A value has no comma.
                        type: object
                        maxProperties: 32
                        additionalProperties: {type: string, maxLength: 1024, pattern: "^[^,]*$"}
                      network:
                        description: Which logins see it. By default those inside.
                        type: string
                        enum: [inside, outside, any]
                      check:
                        description: >-
                          `tcp`, or a path that must answer a GET with 2xx or 3xx. Without one, it is
                          always UP.
                        type: string
                        maxLength: 512
                        pattern: ^(tcp|/.*)$
                      interval:
                        description: How often to check. By default 5s.
                        type: string
                        pattern: ^[1-9][0-9]{0,2}s$
                external:
                  description: Servers that others run, stock Java ones or eurekapeer.
                  type: object
                  x-kubernetes-validations:
                    - rule: has(self.urls) != has(self.service)
                      message: specify exactly one of urls and service
                  properties:
                    urls:
                      description: Their service URLs, as in https://eureka.example/eureka/.
                      type: array
                      minItems: 1
                      maxItems: 32
                      items:
                        type: string
                        maxLength: 512
                        x-kubernetes-validations:
                          - rule: self.matches('^https?://[^@?# ]+$')
                            message: must be an http(s) URL without a login; specify the login with secretName
                    service:
                      description: A Service in this namespace, each of whose ready endpoints is one.
                      type: object
                      required: [name]
                      properties:
                        name: {type: string, minLength: 1, maxLength: 63}
                        port:
                          description: The Service's port, by name or number. By default its first.
                          x-kubernetes-int-or-string: true
                        path: {type: string, maxLength: 256, pattern: ^/, default: /eureka/}
                        tls:
                          description: Call them over TLS. Their certificates must name their addresses.
                          type: boolean
                    secretName:
                      description: >-
                        A Secret with the label eurekapeer.io/use=true and, as needed, the keys
                        `username`, `password` and `ca.crt`.
                      type: string
                      maxLength: 253
                    network:
                      description: Those outside get outside addresses in place of pods.
                      type: string
                      enum: [inside, outside]
            status:
              description: The state that the operator last observed.
              type: object
              # kstatus tools treat a resource without a status as ready.
              default: {observedGeneration: -1}
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                  format: int64
                replicas: {description: How many pods exist., type: integer, format: int32}
                readyReplicas: {description: How many are ready., type: integer, format: int32}
                ready: {description: 'Ready of wanted, as in "2/3".', type: string}
                selector: {description: Selects the pods., type: string}
                url: {description: "The service URL for clients, less the login.", type: string}
                instances: {description: The most instances that any peer lists., type: integer}
                selfPreservation:
                  description: Whether any peer has stopped evicting.
                  type: boolean
                linksUp: {description: 'Links that answer, of all, as in "1/2".', type: string}
                links:
                  description: Each link and remote region, as reported by a peer with an error, if there is one.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      up: {type: boolean}
                      instances: {description: How many it brings., type: integer}
                passwords: {description: "How far a rotation has come, if any.", type: string}
                previousPasswords:
                  description: During a rotation, who has used an old password in the last minutes.
                  type: object
                  properties:
                    count: {description: "How many, by login and address.", type: integer}
                    complete:
                      description: False while a peer is new, is a Java server, or does not answer.
                      type: boolean
                    callers:
                      description: The first 20. `eurekactl callers` shows them all.
                      type: array
                      items:
                        type: object
                        properties:
                          login: {type: string}
                          address: {type: string}
                established:
                  description: >-
                    Whether the set has ever been ready. From then on, peers that start with no other peer
                    to copy from withhold their lists while clients register again.
                  type: boolean
                peers:
                  description: The status of each pod, or the reachability of each external server.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      address: {type: string}
                      reachable:
                        description: >-
                          Whether a pod answers the operator, or an external server all pods. Unset
                          while the mesh has no reachable pod.
                        type: boolean
                      instances: {type: integer}
                      selfPreservation: {type: boolean}
                      lagSeconds:
                        description: How far its replication to the slowest other peer is behind.
                        type: integer
                conditions:
                  description: >-
                    Ready: the pods match the spec. Reconciling: a rollout is in progress.
                    Stalled: user action is required. Converged: all peers reach each other and agree.
                    NamespacesServed: each served namespace has its client Secret. Linked: every link
                    answers.
                    For an external set, Ready means that its servers answer, and Converged that
                    they also send their writes.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}

---
# Source: eurekapeer/templates/operator.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: eureka-operator
  labels:
    app.kubernetes.io/instance: "eureka"
    app.kubernetes.io/part-of: eurekapeer
    app.kubernetes.io/version: "0.2.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: eureka-operator
      app.kubernetes.io/instance: "eureka"

---
# Source: eurekapeer/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: eureka-operator
  labels:
    app.kubernetes.io/instance: "eureka"
    app.kubernetes.io/part-of: eurekapeer
    app.kubernetes.io/version: "0.2.0"
---
# Source: eurekapeer/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eureka-operator
  labels:
    app.kubernetes.io/instance: "eureka"
    app.kubernetes.io/part-of: eurekapeer
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [eurekapeer.io]
    resources: [eurekapeers, eurekabridges]
    verbs: [list, watch]
  - apiGroups: [eurekapeer.io]
    resources: [eurekabridges]
    verbs: [get]
  - apiGroups: [eurekapeer.io]
    resources: [eurekapeers, eurekapeers/status, eurekabridges/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [services, configmaps]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch]
  # For imported apps.
  - apiGroups: [""]
    resources: [services]
    verbs: [delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, create, patch, delete]
  # Secrets are read only by name, never listed or watched.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, patch, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [eureka-operator]
    verbs: [get, update]
  # The ServiceAccount owns the Lease, so that an uninstall deletes both.
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [eureka-operator]
    verbs: [get]
  # A new annotation makes the kubelet deliver a pod's files at once.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  # In a Role this covers the one namespace, whose uid identifies the cluster in a shared registry.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [services, pods]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [list, watch]
  # For the readiness gate.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
# Source: eurekapeer/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: eureka-operator
  labels:
    app.kubernetes.io/instance: "eureka"
    app.kubernetes.io/part-of: eurekapeer
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: eureka-operator}
subjects:
  - {kind: ServiceAccount, name: eureka-operator}

---
# Source: eurekapeer/templates/operator.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: eureka-operator
  labels:
    app.kubernetes.io/instance: "eureka"
    app.kubernetes.io/part-of: eurekapeer
    app.kubernetes.io/version: "0.2.0"
spec:
  # One replica is the elected leader, and the others are standbys.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: eureka-operator
      app.kubernetes.io/instance: "eureka"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: eureka
        app.kubernetes.io/name: eureka-operator
    spec:
      serviceAccountName: eureka-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: eureka-operator
              app.kubernetes.io/instance: "eureka"
      containers:
        - name: operator
          image: "localhost/eurekapeer:dev"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          command: [/usr/bin/eureka-operator]
          args:
            - --image=localhost/eurekapeer:dev
            - --image-pull-policy=IfNotPresent
            - --service-account=eureka-operator
            - --lease-seconds=15
            - --client-set=eureka
          env:
            - {name: OPERATOR_REVISION, value: "b393e9fc67c4bd1f" }
          ports:
            - name: http
              containerPort: 8081
          # During an uninstall, this delay lets the operator cancel the deleted bridges' instances.
          lifecycle:
            preStop:
              sleep: {seconds: 3}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 3
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
