# The Kubernetes kinds that a type or trait may render. Any other kind is refused, because the gate could not
# find its pods. Paths are dotted; docs/extending.md describes each field.

- apiVersion: batch/v1
  kind: Job
  resource: jobs
  nameLimit: 58 # an Indexed Job's pods are called NAME-INDEX, with up to four digits
  suspend: spec.suspend
  pods:
    - template: spec.template
      count: [spec.parallelism]
      atMost: spec.completions

- apiVersion: apps/v1
  kind: Deployment
  resource: deployments
  nameLimit: 47 # its pods are called NAME-HASH-RANDOM, and longer names are cut short
  replicas: spec.replicas
  rollout: spec.strategy
  pods:
    - template: spec.template
  immutable: [spec.selector]

- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  resource: horizontalpodautoscalers
  scales: {target: spec.scaleTargetRef, min: spec.minReplicas, max: spec.maxReplicas}

- apiVersion: policy/v1
  kind: PodDisruptionBudget
  resource: poddisruptionbudgets

- apiVersion: v1
  kind: Service
  resource: services
  nameLimit: 63
  immutable: [spec.clusterIP]

- apiVersion: v1
  kind: ConfigMap
  resource: configmaps

- apiVersion: v1
  kind: PersistentVolumeClaim
  resource: persistentvolumeclaims
  immutable: [spec.storageClassName, spec.accessModes, spec.volumeMode]
  growsOnly: [spec.resources.requests.storage]
