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
        - {name: Ready, type: string, jsonPath: .status.ready}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - name: Converged
          type: string
          jsonPath: .status.conditions[?(@.type=="Converged")].status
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
                the name must suit a Service: at most 52 lower-case letters, digits and dashes,
                starting with a letter
          properties:
            spec:
              description: What to run.
              type: object
              default: {}
              properties:
                replicas:
                  description: >-
                    How many peers to run. Changing it restarts none of those that stay. Each holds
                    the whole registry and gets every write, so more peers serve more reads only.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 32
                  default: 3
                config:
                  description: >-
                    Settings of the registry, by their Spring names. Live ones apply at once, and
                    others restart the peers one at a time. If any is invalid, the Ready condition
                    says so and the peers keep their last good settings. Keys for ports, logins,
                    TLS and peers are the operator's. Not for secrets: it goes into a ConfigMap.
                  type: object
                  maxProperties: 256
                  additionalProperties: {type: string, maxLength: 4096}
            status:
              description: What the operator last saw.
              type: object
              # Tools that wait for a resource take one without a status to be ready.
              default: {observedGeneration: -1}
              properties:
                observedGeneration:
                  description: The generation that this status is about.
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
                established:
                  description: >-
                    Whether the set has ever been ready. From then on, peers that start with nobody
                    to copy from hold their lists back while clients register again.
                  type: boolean
                peers:
                  description: What each pod says of itself.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      address: {type: string}
                      reachable: {description: Whether it answers the operator., type: boolean}
                      instances: {type: integer}
                      selfPreservation: {type: boolean}
                      lagSeconds:
                        description: How far its replication to the slowest other peer is behind.
                        type: integer
                conditions:
                  description: >-
                    Ready: the pods are as the spec asks. Reconciling: they are on their way.
                    Stalled: somebody has to act. Converged: all peers reach each other and agree.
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
