# The JSON Schemas of gpuplane's own documents. `expected` completes the sentence "FIELD must be …".
# Unquoted scalars take their type from here, so alternatives are written as a list of types, not as anyOf.

$defs:
  name:
    type: string
    pattern: ^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$
    expected: a name of up to 63 lower-case letters, digits and hyphens that starts with a letter
  shortName:
    type: string
    pattern: ^[a-z0-9]([-a-z0-9]{0,28}[a-z0-9])?$
    expected: a name of up to 30 lower-case letters, digits and hyphens
  tenantName:
    type: string
    pattern: ^[a-z0-9]([-a-z0-9]{0,55}[a-z0-9])?$
    expected: a name of up to 57 lower-case letters, digits and hyphens
  namespace:
    type: string
    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
    expected: a namespace's name, of up to 63 lower-case letters, digits and hyphens
  objectName:
    type: string
    pattern: ^(?!.*(\.[-.]|-\.))[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$
    expected: a Kubernetes name, of lower-case letters, digits, hyphens and dots
  queueName:
    type: string
    maxLength: 63
    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
    expected: a queue's name, of up to 63 lower-case letters, digits, hyphens and dots
  labelKey:
    type: string
    pattern: ^(?!.*(\.[-.]|-\.).*/)([a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$
    expected: a Kubernetes key, such as example.com/pool
  labelValue:
    type: string
    pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$
    expected: a label's value, of up to 63 letters, digits, hyphens, underscores and dots
  names: {type: array, uniqueItems: true, items: {type: string}}
  text: {type: string, pattern: '\S', expected: some text}
  url: {type: string, pattern: '^[!-~]+$', expected: a URL}
  count: {type: integer, minimum: 0, maximum: 1000000}
  cpu:
    type: string
    pattern: ^([0-9]{1,9}(\.[0-9]{1,3})?|[0-9]{1,12}m)$
    expected: a number of cores, such as 8, 0.5 or 500m
  bytes:
    type: string
    pattern: ^(0|[0-9]{1,12}(\.[0-9]{1,6})?([KMGTP]i|[kMGTP]))$
    expected: a size with its unit and no space, such as 512Mi, 64Gi or 2Ti
  owners:
    type: array
    minItems: 1
    items:
      type: string
      pattern: ^(@[A-Za-z0-9][-_A-Za-z0-9]*(/[-_.A-Za-z0-9]+)?|[-+_.A-Za-z0-9]+@[-.A-Za-z0-9]+)$
      expected: '"@user", "@organisation/team" or an email address'
  ports: {type: array, minItems: 1, items: {type: integer, minimum: 1, maximum: 65535}}
  cidrs: {type: array, minItems: 1, items: {type: string}}
  weight: {type: number, minimum: 0.001, maximum: 1000000}
  replicas: {type: integer, minimum: 2, maximum: 1000}
  level:
    type: object
    additionalProperties: false
    required: [label]
    properties:
      label: {$ref: "#/$defs/labelKey", description: "The node label that names it. Kueue ignores nodes without this label."}
      nodes: {type: integer, minimum: 1, description: "How many nodes the largest rack or block has."}
  nodeCounts: {type: object, additionalProperties: {$ref: "#/$defs/count"}}
  labels:
    type: object
    propertyNames: {$ref: "#/$defs/labelKey"}
    additionalProperties:
      type: string
      pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?)?$
      expected: a label's value, of up to 63 letters, digits, hyphens, underscores and dots
  pods:
    type: object
    additionalProperties: false
    properties:
      runtimeClass: {$ref: "#/$defs/objectName", description: "The RuntimeClass that they run with, such as `nvidia`."}
      overhead:
        description: The `overhead.podFixed` of that RuntimeClass, if it has one. It counts against the quota.
        type: object
        additionalProperties: false
        properties:
          cpu: {$ref: "#/$defs/cpu", description: "Cores for each pod."}
          memory: {$ref: "#/$defs/bytes", description: "Memory for each pod."}
      labels: &podLabels {$ref: "#/$defs/labels", description: "Labels for them."}
      annotations: &podAnnotations
        description: Annotations for them.
        type: object
        propertyNames: {$ref: "#/$defs/labelKey"}
        additionalProperties: {type: string, maxLength: 16384}
      envVars: &podVariables
        description: "Variables for all their containers: each a text, or a key of a Secret in the tenant's namespace."
        type: object
        propertyNames:
          type: string
          pattern: ^[A-Za-z_][-._A-Za-z0-9]*$
          expected: a variable's name, such as NCCL_DEBUG
        additionalProperties:
          type: [string, object]
          maxLength: 16384
          additionalProperties: false
          required: [secret, key]
          properties:
            secret: {$ref: "#/$defs/objectName", description: "The Secret's name."}
            key: {type: string, pattern: '^[-._A-Za-z0-9]{1,253}$', expected: a key of a Secret, description: "The key within it."}
  path:
    type: string
    pattern: ^(\$\.)?[A-Za-z]\w*(\.\w+)*$
    expected: a dotted path, such as spec.template
  paths: {type: array, items: {$ref: "#/$defs/path"}}

  Platform:
    type: object
    additionalProperties: false
    required: [repository, owners, registries, priorities, defaultPriority]
    properties:
      repository: {$ref: "#/$defs/url", description: "The git URL from which Argo CD reads this repository."}
      owners: {$ref: "#/$defs/owners", description: "Who reviews everything but the tenants' components."}
      registries:
        description: Where images may come from. They are compared by whole path segments.
        type: array
        items:
          type: string
          pattern: ^[a-z0-9][-.a-z0-9]*(:[0-9]+)?(/[a-z0-9][-_.a-z0-9]*)*/?$
          expected: a registry with an optional path, such as ghcr.io/acme
      priorities:
        description: Each priority's name and value. Higher values are admitted first and preempted last.
        type: object
        minProperties: 1
        propertyNames: {$ref: "#/$defs/shortName"}
        additionalProperties: {type: integer, minimum: -2147483648, maximum: 2147483647}
      defaultPriority: {type: string, description: "The priority of runs that do not set one. Higher priorities need a grant."}
      maxGracePeriod:
        description: "The longest that a pod may take to shut down, and so keep a lender waiting. Default: `15m`."
        type: string
        pattern: ^[1-9][0-9]{0,4}[smh]$
        expected: a duration such as 15m or 1h
      egress:
        description: Named places that tenants can be granted access to.
        type: object
        propertyNames: {$ref: "#/$defs/name"}
        additionalProperties:
          type: object
          additionalProperties: false
          properties:
            cidrs: {$ref: "#/$defs/cidrs", description: "Address ranges. Give these or `namespace`."}
            except: {$ref: "#/$defs/cidrs", description: "Parts of `cidrs` that stay closed."}
            namespace: {$ref: "#/$defs/namespace", description: "A namespace of the same cluster."}
            ports: {$ref: "#/$defs/ports", description: "TCP ports. Default: all ports and protocols."}
      argocd:
        description: Where Argo CD runs.
        type: object
        additionalProperties: false
        properties:
          namespace: {$ref: "#/$defs/namespace", description: "Its namespace. Default: `argocd`."}
          settingsFrom:
            type: string
            description: "The environment whose branch has its health checks. Default: the last in promotion order."

  Hardware:
    type: object
    additionalProperties: false
    required: [node, nodeLabels]
    properties:
      resource:
        description: The resource under which its nodes offer GPUs. Leave it out for nodes without GPUs.
        type: string
        pattern: ^(?!.*(\.[-.]|-\.).*/)[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?/[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$
        expected: an extended resource's name, such as nvidia.com/gpu
      gpuMemory: {$ref: "#/$defs/bytes", description: "The memory of one GPU."}
      model: {type: string, description: "The GPU's model, such as `a100-80gb`. MIG needs it."}
      slices:
        description: What every GPU of its nodes is cut into. Quotas and components use each name like a Hardware's.
        type: object
        minProperties: 1
        propertyNames: {$ref: "#/$defs/shortName"}
        additionalProperties:
          type: object
          additionalProperties: false
          properties:
            mig: {type: string, description: "A MIG profile, such as `1g.10gb`."}
            perGpu: {type: integer, minimum: 1, maximum: 7, description: "Instances of that profile on each GPU."}
            timeSlicing: {$ref: "#/$defs/replicas", description: "Pods that take turns on each GPU or instance."}
            mps: {$ref: "#/$defs/replicas", description: "Pods that divide each GPU through MPS."}
            pricePerHour: {type: number, minimum: 0, description: "For one slice. Default: its part of the GPU's price."}
      deviceClass:
        $ref: "#/$defs/objectName"
        description: Pods claim its GPUs from this DeviceClass, and the queues count them as `resource`.
      topology:
        description: For a fixed pool. Kueue then admits work only if it fits on nodes. `{}` means no racks or blocks.
        type: object
        additionalProperties: false
        properties:
          block: {$ref: "#/$defs/level", description: "A group of racks."}
          rack: {$ref: "#/$defs/level", description: "A group of nodes."}
      packing:
        type: boolean
        description: "With `false`, pods spread over its nodes, and may leave none for a large pod. Default: `true`."
      autoscale:
        description: An autoscaler adds its nodes, so a Cluster's count of them is a maximum.
        type: object
        additionalProperties: false
        properties:
          provisioningClass:
            $ref: "#/$defs/objectName"
            description: "The class of its ProvisioningRequests, or `none`. Default: `best-effort-atomic-scale-up.autoscaling.x-k8s.io` with the add-on `cluster-autoscaler`, and else `none`."
          parameters:
            description: Parameters for the provisioning class.
            type: object
            maxProperties: 100
            additionalProperties: {type: string, maxLength: 255}
      node:
        description: What one node has left for pods, after the system and DaemonSets.
        type: object
        additionalProperties: false
        required: [cpu, memory]
        properties:
          gpus: {type: integer, minimum: 1, maximum: 10000, description: "GPUs. Required if `resource` is set."}
          cpu: {$ref: "#/$defs/cpu", description: "Cores."}
          memory: {$ref: "#/$defs/bytes", description: "Memory."}
          resources:
            description: Other resources, such as `ephemeral-storage` or RDMA devices. Each GPU [comes with its share](platform.md#disk-and-devices).
            type: object
            propertyNames:
              $ref: "#/$defs/labelKey"
              type: string
              pattern: ^(ephemeral-storage|hugepages-[1-9][0-9]{0,5}[KMG]i|[a-z0-9][-.a-z0-9]*/[A-Za-z0-9][-_.A-Za-z0-9]*)$
              expected: ephemeral-storage, huge pages such as hugepages-2Mi, or an extended resource such as rdma/hca
            additionalProperties:
              type: string
              pattern: ^[0-9]{1,12}(\.[0-9]{1,6})?([KMGTP]i|[kMGTP])?$
              expected: a count, or a size such as 500Gi
      nodeLabels:
        description: Labels that its nodes have and no others do.
        type: object
        minProperties: 1
        maxProperties: 8
        propertyNames: {$ref: "#/$defs/labelKey"}
        additionalProperties: {$ref: "#/$defs/labelValue"}
      taints:
        description: Its nodes' taints. Workloads placed on it tolerate them.
        type: array
        maxItems: 8
        items:
          type: object
          additionalProperties: false
          required: [key, effect]
          properties:
            key: {$ref: "#/$defs/labelKey"}
            value: {$ref: "#/$defs/labelValue"}
            effect: {enum: [NoSchedule, PreferNoSchedule, NoExecute]}
      pods: {$ref: "#/$defs/pods", description: "What all pods on it need. It wins over the Cluster's."}
      requiresTraits: {$ref: "#/$defs/names", description: "Traits that a component must list to run here."}
      settings: {type: object, description: "Settings for types and traits to read, such as those of its RDMA network."}
      pricePerHour: {type: number, minimum: 0, description: "The price of one GPU for an hour."}

  Cluster:
    type: object
    additionalProperties: false
    required: [server, kubernetes, nodes]
    properties:
      server: {$ref: "#/$defs/url", description: "Its API server, as Argo CD knows it."}
      movedFrom:
        $ref: "#/$defs/url"
        description: Its earlier `server`. Without it, a new address is refused while services or volumes are published.
      context:
        description: "Its context in people's kubeconfigs. Default: the one with its name, or else with its server."
        type: string
        minLength: 1
        expected: the name of a kubeconfig context
      kubernetes:
        description: Its version. Rendered objects are checked against that version's schemas.
        type: string
        # The gate refuses 1.29. It still loads, because a published release may declare it.
        pattern: ^v?1\.(29|[3-9][0-9])(\.[0-9]+)?$
        expected: a version from 1.30 on, such as "1.34"
      nodes: {$ref: "#/$defs/nodeCounts", description: "How many nodes it has of each Hardware."}
      unavailable: {$ref: "#/$defs/nodeCounts", description: "Nodes under repair. If too few are left, the gate only warns."}
      addons:
        description: "Operators that it has beyond Kueue: each a name, or `name: {settings}` for types and traits to read."
        type: array
        items:
          type: [string, object]
          minProperties: 1
          maxProperties: 1
          additionalProperties: {type: [object, "null"]}
          properties:
            gateway-api:
              description: The Gateway to which the trait `expose` [adds routes](serving.md#add-ons).
              type: [object, "null"]
              expected: settings, indented below it
              properties:
                gateway: {$ref: "#/$defs/objectName", description: Its name.}
                namespace: {$ref: "#/$defs/namespace", description: Where its proxies run.}
                gatewayNamespace: {$ref: "#/$defs/namespace", description: "Where the Gateway object is, if elsewhere."}
                listener:
                  description: The one listener to attach to.
                  type: string
                  pattern: ^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  expected: a listener's name, of lower-case letters, digits, hyphens and dots
                domain:
                  description: The domain that hostnames end in.
                  type: string
                  # A hostname has at most 253 characters, of which a host and a namespace may take 128.
                  pattern: ^(?=.{1,125}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  expected: a domain in lower case of up to 125 characters, such as models.example.com
            keda:
              description: KEDA, for the trait `autoscale`.
              type: [object, "null"]
              expected: settings, indented below it
              properties:
                authentication:
                  description: How KEDA [logs in to Prometheus](serving.md#a-prometheus-that-needs-a-token).
                  type: object
                  additionalProperties: false
                  required: [name]
                  properties:
                    name: {$ref: "#/$defs/objectName", description: The name of a ClusterTriggerAuthentication.}
                    modes:
                      description: "KEDA's `authModes`, or `none` for a cloud's pod identity. Default: `bearer`."
                      type: string
                      # KEDA takes only one of basic and bearer. See pkg/scalers/authentication/authentication_types.go.
                      pattern: ^(none|(bearer|basic|custom|tls)(,(custom|tls))*)$
                      expected: none, bearer, basic, custom or tls, which custom and tls may follow after commas
            kserve:
              description: KServe, for the type `kserve-model`.
              type: [object, "null"]
              expected: settings, indented below it
              properties:
                storageInitializer: {type: string, pattern: '^[!-~]+$', expected: an image, description: "The image that fetches models."}
            prometheus-operator:
              description: Its Prometheus, for the [rules, the dashboard and `cost`](cost.md).
              type: [object, "null"]
              expected: settings, indented below it
              properties:
                namespace: {$ref: "#/$defs/namespace", description: Where it runs.}
                url: {$ref: "#/$defs/url", description: Where it answers queries.}
                labels:
                  description: The labels by which it selects rules and PodMonitors.
                  type: object
                  propertyNames: {$ref: "#/$defs/labelKey"}
                  additionalProperties: {$ref: "#/$defs/labelValue"}
                gpuLabelPrefix:
                  description: "The prefix of the labels `namespace` and `pod` on DCGM's metrics. Default: `exported_`."
                  type: string
                  pattern: ^([A-Za-z_][A-Za-z0-9_]*)?$
                  expected: the start of a Prometheus label's name, such as exported_
                externalLabels:
                  description: The labels that mark this cluster's series, in a store for several clusters.
                  type: object
                  propertyNames: {type: string, pattern: '^[A-Za-z_][A-Za-z0-9_]*$', expected: a Prometheus label's name}
                  additionalProperties: {$ref: "#/$defs/text"}
          expected: "an add-on's name, or one name with its settings indented below it"
      storageClasses:
        description: The kinds of volume that tenants may ask for, by the name that they use.
        type: object
        propertyNames: {$ref: "#/$defs/name"}
        additionalProperties:
          type: object
          additionalProperties: false
          required: [className, accessMode]
          properties:
            className: {$ref: "#/$defs/objectName", description: "The StorageClass in the cluster."}
            accessMode: {enum: [ReadWriteOnce, ReadWriteOncePod, ReadWriteMany, ReadOnlyMany]}
            nodeLabels:
              description: "The labels of the nodes that can attach its volumes, such as their zone. `{}` means every node."
              type: object
              propertyNames: {$ref: "#/$defs/labelKey"}
              additionalProperties: {$ref: "#/$defs/labelValue"}
            pods:
              description: What the pods that mount its volumes need. It wins over the Cluster's and the Hardware's.
              type: object
              additionalProperties: false
              properties: {labels: *podLabels, annotations: *podAnnotations, envVars: *podVariables}
      pods: {$ref: "#/$defs/pods", description: "What all pods in it need."}
      namespaceLabels: {$ref: "#/$defs/labels", description: "More labels for the tenants' namespaces."}
      distribution:
        description: "It decides where DNS is, and on OpenShift also user ids and Kueue's settings. Default: `kubernetes`."
        enum: [kubernetes, gke, eks, aks, openshift, k3s]
      dns:
        description: Where pods reach DNS, over UDP and TCP.
        type: object
        additionalProperties: false
        properties:
          namespace: {$ref: "#/$defs/namespace", description: "Default: `kube-system`."}
          ports: {$ref: "#/$defs/ports", description: "Default: 53."}
          cidrs: {$ref: "#/$defs/cidrs", description: "More addresses, such as a node-local cache's."}
      kueue:
        description: Settings for Kueue's controller, which are rendered for the cluster's administrator.
        type: object
        additionalProperties: false
        properties:
          namespace: {$ref: "#/$defs/namespace", description: "Default: `kueue-system`, or on OpenShift `openshift-kueue-operator`, which means Red Hat's Kueue."}
          fairSharing: {type: boolean, description: "Divide what can be borrowed by `weight`."}
          podsReadyTimeout:
            description: "How long admitted pods have to become ready before they are queued again. Default: `30m`."
            type: string
            pattern: ^[1-9][0-9]{0,4}[smh]$
            expected: a duration such as 45m or 2h
      guard:
        description: The [guard](guard.md) of each environment in which a tenant has `submit`.
        type: object
        additionalProperties: false
        properties:
          image: {type: string, pattern: '^[!-~]+$', expected: an image, description: "OPA's image, such as a mirror's. Default: Docker Hub's, in the gate's version."}
      logs:
        description: "A link to a run's logs in a [log store](experiments.md#logs), with `{namespace}`, `{run}`, `{from}` and `{to}` in it."
        type: string
        pattern: ^https?://[!-~]+$
        expected: an address that starts with http:// or https://, without spaces
      settingsFrom:
        type: string
        description: "The environment whose branch has its operators' settings. Default: the last that uses the cluster."

  Department:
    type: object
    additionalProperties: false
    properties:
      parent: {type: string, description: "The department that it is part of."}
      weight: {$ref: "#/$defs/weight", description: "Its part of what can be borrowed, under fair sharing. Default: 1."}
      quota:
        description: By environment, then Hardware with GPUs.
        type: object
        additionalProperties:
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            properties:
              spare: {$ref: "#/$defs/count", description: "GPUs of its own, in addition to its members' guarantees."}
              borrow: {$ref: "#/$defs/count", description: "The most that its members together borrow from outside."}
              lend: {$ref: "#/$defs/count", description: "The most that tenants outside it may borrow from it."}

  Environment:
    type: object
    additionalProperties: false
    required: [clusters]
    properties:
      clusters: {$ref: "#/$defs/names", minItems: 1, description: "Its clusters. Each Hardware may be in only one of them."}
      promotesFrom: {type: string, description: "The previous environment. Without it, this one follows the main branch."}
      approval:
        description: With `pull-request`, releases go to a proposal branch for a person to merge.
        enum: [none, pull-request]
      spare:
        description: "Capacity that all may borrow, by Hardware: a number of GPUs, or `{cpu, memory}`."
        type: object
        additionalProperties:
          type: [integer, object]
          minimum: 0
          maximum: 1000000
          additionalProperties: false
          properties:
            gpus: {$ref: "#/$defs/count"}
            cpu: {$ref: "#/$defs/cpu"}
            memory: {$ref: "#/$defs/bytes"}
      requireDigests: {type: boolean, description: "Refuse images that are named by a tag alone."}

  Tenant:
    type: object
    additionalProperties: false
    required: [owners, groups, costCenter, quota]
    properties:
      owners: {$ref: "#/$defs/owners", description: "Who reviews its components."}
      groups:
        description: The groups of cluster users who are its members.
        type: array
        uniqueItems: true
        items: {type: string, pattern: '^\S([^\x00-\x1f]*\S)?$', expected: "a group's name, on one line"}
      costCenter: {$ref: "#/$defs/labelValue", description: "Set on its objects as the label `cost/center`."}
      quota:
        description: "By environment, then Hardware: a number of GPUs, or the fields below."
        type: object
        additionalProperties:
          type: object
          additionalProperties:
            type: [integer, object]
            minimum: 0
            maximum: 1000000
            additionalProperties: false
            properties:
              gpus: {$ref: "#/$defs/count", description: "Guaranteed GPUs. Lent ones are taken back when needed."}
              borrow: {$ref: "#/$defs/count", description: "The most that it may borrow. Default: no limit."}
              lend: {$ref: "#/$defs/count", description: "The most that others may borrow from it. Default: all."}
              default: {type: boolean, description: "Whether components that name no hardware use this one."}
              cpu: {$ref: "#/$defs/cpu", description: "Guaranteed cores, on hardware without GPUs."}
              memory: {$ref: "#/$defs/bytes", description: "Guaranteed memory, on hardware without GPUs."}
      department: {type: string, description: "The Department within whose limits it borrows and lends."}
      weight: {$ref: "#/$defs/weight", description: "Its part of what can be borrowed, under fair sharing. Default: 1."}
      queueing:
        description: "With `StrictFIFO`, nothing overtakes its first waiting workload. Default: `BestEffortFIFO`."
        enum: [BestEffortFIFO, StrictFIFO]
      traits: {$ref: "#/$defs/names", description: "The traits that it is granted."}
      types: {$ref: "#/$defs/names", description: "The types that it is granted, of those that need a grant."}
      priorities: {$ref: "#/$defs/names", description: "The priorities above the default that it is granted."}
      egress: {$ref: "#/$defs/names", description: "The Platform's egress targets that its pods may reach."}
      submit: {$ref: "#/$defs/names", description: "The environments in which its members may [start runs without a pull request](guard.md)."}
      submitters:
        description: Service accounts that have its members' rights in those environments, such as Airflow's.
        type: array
        uniqueItems: true
        items:
          type: string
          # The guard would judge Kubernetes' own controllers, and running work would then depend on it.
          pattern: ^(?!kube-system/)[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?/[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$
          expected: a service account outside kube-system, as NAMESPACE/NAME
      storage: {$ref: "#/$defs/bytes", description: "The cap on its volumes in each environment. Default: no storage."}
      namespaces:
        description: "Existing namespaces to adopt, by environment. Default: `TENANT-ENV`."
        type: object
        additionalProperties: {$ref: "#/$defs/namespace"}
      queues:
        description: The names of its queues, by environment. A renamed tenant keeps its old ones here.
        type: object
        additionalProperties:
          type: object
          additionalProperties: false
          properties:
            cluster: {$ref: "#/$defs/queueName", description: "Its ClusterQueue. Default: `TENANT-ENV`."}
            local: {$ref: "#/$defs/queueName", description: "Its LocalQueue. Default: `TENANT-queue`."}
      podSecurity:
        description: "Its namespaces' Pod Security level. Default: `restricted`."
        enum: [restricted, baseline, privileged]
      openNetwork:
        description: By environment, the directions in which all traffic is allowed, for a gradual move to default-deny.
        type: object
        additionalProperties: {type: array, uniqueItems: true, items: {enum: [ingress, egress]}}
      imagePullSecrets:
        description: Secrets in its namespaces with which images are pulled.
        type: array
        uniqueItems: true
        items: {$ref: "#/$defs/objectName"}
      serviceAccountAnnotations:
        description: Annotations for its service account, by environment, as cloud identity needs.
        type: object
        additionalProperties:
          type: object
          propertyNames: {$ref: "#/$defs/labelKey"}
          additionalProperties: {type: string}
      state: {enum: [active, held], description: "`held` admits nothing new, and leaves running work alone."}

  Waiver:
    type: object
    additionalProperties: false
    required: [rule, tenant, reason, expires]
    properties:
      rule: {type: string, description: "The policy rule to waive. It must declare itself waivable."}
      tenant: {type: string, description: "The tenant that gets the exception."}
      component: {$ref: "#/$defs/name", description: "Limits the waiver to one component."}
      reason: {$ref: "#/$defs/text", description: "Why, for reviewers."}
      expires:
        description: The last day on which it applies, in UTC.
        type: string
        format: date
        pattern: ^[1-9]
        expected: a date written as YYYY-MM-DD

  # Only what the compiler itself reads. The rest of a Component is its type's contract.
  Component:
    type: object
    required: [type, env]
    properties:
      type: {type: string}
      env: {type: [string, array], minItems: 1, uniqueItems: true, items: {type: string}}
      stopped: {type: boolean}
      traits: {$ref: "#/$defs/traits"}
      perEnv:
        type: object
        additionalProperties:
          type: object
          properties:
            stopped: {type: boolean}
            traits: {$ref: "#/$defs/traits"}
  traits:
    type: array
    expected: "a list, such as [burst, {checkpoint: {volume: data}}]"
    items:
      type: [string, object]
      minProperties: 1
      maxProperties: 1
      additionalProperties: {type: [object, "null"], expected: "a map of that trait's parameters"}
      expected: "a trait's name, or one name with its parameters indented below it"

  typeDefinition:
    type: object
    additionalProperties: false
    required: [description, lifecycle]
    properties:
      description: {$ref: "#/$defs/text"}
      lifecycle: {enum: [run, service, data]}
      addons: {$ref: "#/$defs/names"}
      priority: {type: string}
      spansNodes: {type: boolean}
      scheduling: {type: array, items: {type: string}}
      reach:
        type: array
        items:
          type: object
          additionalProperties: false
          required: [label, text]
          properties: {label: {type: string}, text: {type: string}}
      batch: {type: boolean}
      permits:
        type: object
        additionalProperties: false
        properties:
          ingress: {type: object, additionalProperties: false, properties: {addons: {$ref: "#/$defs/names"}}}
          volumes: {$ref: "#/$defs/names"}
      otherLifecycles: {type: array, items: {enum: [run, service, data]}}
      grant: {type: boolean}
      deprecatedParameters: {type: object, additionalProperties: {$ref: "#/$defs/text"}}
      deprecated: {$ref: "#/$defs/text"}

  traitDefinition:
    type: object
    additionalProperties: false
    required: [description, appliesTo]
    properties:
      description: {$ref: "#/$defs/text"}
      appliesTo: {$ref: "#/$defs/names"}
      conflictsWith: {$ref: "#/$defs/names"}
      deprecatedParameters: {type: object, additionalProperties: {$ref: "#/$defs/text"}}
      after: {$ref: "#/$defs/names"}
      scheduling: {type: array, items: {type: string}}
      onlySchedules: {type: boolean}
      folderParameter: {type: string}
      grant: {type: boolean}
      addons: {$ref: "#/$defs/names"}
      deprecated: {$ref: "#/$defs/text"}
      permits:
        type: object
        additionalProperties: false
        properties:
          borrow: {type: boolean}
          root: {type: boolean}
          moreReplicas: {type: boolean}
          ingress:
            type: object
            additionalProperties: false
            properties:
              addons: {$ref: "#/$defs/names"}
              tenantsIn: {type: string}
          capabilities: {$ref: "#/$defs/names"}
          networks: {type: boolean}
          volumes: {$ref: "#/$defs/names"}
          tolerations:
            type: array
            items: {type: object, required: [key], additionalProperties: {type: string}}

  sign:
    type: object
    additionalProperties: false
    minProperties: 1
    maxProperties: 2
    dependentRequired: {field: [values], values: [field]}
    properties:
      condition: {type: string, pattern: "^[A-Za-z0-9_./-]+$", expected: "the type of a condition"}
      field: {$ref: "#/$defs/path"}
      values:
        type: array
        minItems: 1
        items: {type: string, pattern: "^[A-Za-z0-9_./-]+$", expected: "a word"}

  kinds:
    type: array
    items:
      type: object
      additionalProperties: false
      required: [apiVersion, kind, resource]
      properties:
        apiVersion: {type: string}
        kind: {type: string}
        resource: {$ref: "#/$defs/name"}
        nameLimit: {type: integer, minimum: 1, maximum: 253}
        addon: {type: string}
        integration: {type: string}
        queued: {$ref: "#/$defs/path"}
        suspend: {$ref: "#/$defs/path"}
        ttl: {$ref: "#/$defs/path"}
        partOfRuns: {type: boolean}
        required: {$ref: "#/$defs/paths"}
        forbidden:
          type: array
          items: {type: string, pattern: "^[A-Za-z]\\w*(\\.(\\w+|\\*))*$", expected: "a dotted path, with * for each item of a list"}
        podsFrom:
          type: object
          additionalProperties: false
          required: [kind, reference]
          properties:
            kind: {type: string}
            reference: {$ref: "#/$defs/path"}
        replicas: {$ref: "#/$defs/path"}
        rollout: {$ref: "#/$defs/path"}
        immutable: {$ref: "#/$defs/paths"}
        immutableInPods: {$ref: "#/$defs/names"}
        growsOnly: {$ref: "#/$defs/paths"}
        health:
          type: object
          additionalProperties: false
          properties:
            failed: {$ref: "#/$defs/sign"}
            ready: {$ref: "#/$defs/sign"}
        pods:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [template]
            properties:
              each: {$ref: "#/$defs/path"}
              template: {$ref: "#/$defs/path"}
              count: {$ref: "#/$defs/paths"}
              atMost: {$ref: "#/$defs/path"}
              lessOneFor: {$ref: "#/$defs/path"}
              inline: {type: boolean}
        scales:
          type: object
          additionalProperties: false
          required: [min, max]
          properties:
            target: {$ref: "#/$defs/path"}
            min: {$ref: "#/$defs/path"}
            max: {$ref: "#/$defs/path"}
