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
