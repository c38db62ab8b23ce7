# The Kubernetes kinds that a type or trait may render. Any other kind is refused, because the gate could not
# find its pods. Paths are dotted; docs/extending.md describes each field.

- apiVersion: batch/v1
  kind: Job
  resource: jobs
  nameLimit: 58 # an Indexed Job's pods are called NAME-INDEX, with up to four digits
  integration: batch/job
  suspend: spec.suspend
  ttl: spec.ttlSecondsAfterFinished
  pods:
    - template: spec.template
      count: [spec.parallelism]
      atMost: spec.completions

- apiVersion: apps/v1
  kind: Deployment
  resource: deployments
  nameLimit: 47 # its pods are called NAME-HASH-RANDOM, and longer names are cut short
  integration: deployment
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
  partOfRuns: true
  nameLimit: 63
  immutable: [spec.clusterIP]

- apiVersion: v1
  kind: ConfigMap
  resource: configmaps
  partOfRuns: true

- apiVersion: v1
  kind: PersistentVolumeClaim
  resource: persistentvolumeclaims
  immutable: [spec.storageClassName, spec.accessModes, spec.volumeMode]
  growsOnly: [spec.resources.requests.storage]

- apiVersion: batch/v1
  kind: CronJob
  resource: cronjobs
  nameLimit: 52
  integration: batch/job
  queued: spec.jobTemplate
  suspend: spec.jobTemplate.spec.suspend
  pods:
    - template: spec.jobTemplate.spec.template
      count: [spec.jobTemplate.spec.parallelism]
      atMost: spec.jobTemplate.spec.completions

- apiVersion: jobset.x-k8s.io/v1alpha2
  kind: JobSet
  resource: jobsets
  addon: jobset
  nameLimit: 40 # leaves 14 characters for a replicated job's name and its two indexes
  integration: jobset.x-k8s.io/jobset
  health: {failed: {condition: Failed}}
  suspend: spec.suspend
  ttl: spec.ttlSecondsAfterFinished
  forbidden: [spec.volumeClaimPolicies]
  pods:
    - each: spec.replicatedJobs
      template: template.spec.template
      count: [replicas, template.spec.parallelism]
      atMost: template.spec.completions

- apiVersion: trainer.kubeflow.org/v1alpha1
  kind: TrainJob
  resource: trainjobs
  addon: kubeflow-trainer
  nameLimit: 40
  integration: trainer.kubeflow.org/trainjob
  health: {failed: {condition: Failed}}
  suspend: spec.suspend
  podsFrom: {kind: TrainingRuntime, reference: spec.runtimeRef}
  forbidden: [spec.trainer, spec.initializer, spec.runtimePatches, spec.podTemplateOverrides]

- apiVersion: trainer.kubeflow.org/v1alpha1
  kind: TrainingRuntime
  resource: trainingruntimes
  partOfRuns: true
  addon: kubeflow-trainer
  # A policy would change the count of some jobs, and add to their pods.
  forbidden: [spec.mlPolicy, spec.podGroupPolicy, spec.template.spec.volumeClaimPolicies]
  pods:
    - each: spec.template.spec.replicatedJobs
      template: template.spec.template
      count: [replicas, template.spec.parallelism]

- apiVersion: kubeflow.org/v1
  kind: PyTorchJob
  resource: pytorchjobs
  addon: training-operator
  nameLimit: 51 # its pods are called NAME-worker-INDEX
  integration: kubeflow.org/pytorchjob
  health: {failed: {condition: Failed}}
  suspend: spec.runPolicy.suspend
  ttl: spec.runPolicy.ttlSecondsAfterFinished
  # With a Master, the operator adds an init container of its own, which Pod Security `restricted` refuses.
  forbidden: [spec.elasticPolicy, spec.pytorchReplicaSpecs.Master]
  pods:
    - each: spec.pytorchReplicaSpecs
      template: template
      count: [replicas]

- apiVersion: kubeflow.org/v2beta1
  kind: MPIJob
  resource: mpijobs
  addon: mpi-operator
  nameLimit: 51
  integration: kubeflow.org/mpijob
  health: {failed: {condition: Failed}}
  suspend: spec.runPolicy.suspend
  ttl: spec.runPolicy.ttlSecondsAfterFinished
  pods:
    - each: spec.mpiReplicaSpecs
      template: template
      count: [replicas]

- apiVersion: ray.io/v1
  kind: RayJob
  resource: rayjobs
  addon: kuberay
  nameLimit: 47
  integration: ray.io/rayjob
  health: {failed: {field: status.jobDeploymentStatus, values: [Failed, ValidationFailed]}}
  suspend: spec.suspend
  required: [spec.rayClusterSpec, spec.submitterPodTemplate, spec.shutdownAfterJobFinishes]
  forbidden:
    - spec.clusterSelector
    - spec.submissionMode # only the default has a pod for its submitter
    - spec.rayClusterSpec.authOptions.enableK8sTokenAuth
    - spec.rayClusterSpec.enableInTreeAutoscaling
    - spec.rayClusterSpec.gcsFaultToleranceOptions
    - spec.rayClusterSpec.historyServerOptions
    - spec.rayClusterSpec.networkPolicy
    - spec.rayClusterSpec.tlsOptions
    - spec.rayClusterSpec.headGroupSpec.enableIngress
    - spec.rayClusterSpec.headGroupSpec.headService
    - spec.rayClusterSpec.headGroupSpec.serviceType
    - spec.rayClusterSpec.workerGroupSpecs.*.minReplicas # KubeRay would start that many, and Kueue counts replicas
  pods:
    - template: spec.rayClusterSpec.headGroupSpec.template
    - each: spec.rayClusterSpec.workerGroupSpecs
      template: template
      count: [replicas, numOfHosts]
    - template: spec.submitterPodTemplate

- apiVersion: leaderworkerset.x-k8s.io/v1
  kind: LeaderWorkerSet
  resource: leaderworkersets
  addon: lws
  nameLimit: 48 # for up to 1,000 groups
  integration: leaderworkerset.x-k8s.io/leaderworkerset
  health: {ready: {condition: Available}}
  replicas: spec.replicas
  immutable: [spec.leaderWorkerTemplate.size, spec.leaderWorkerTemplate.subGroupPolicy.subGroupSize]
  immutableInPods: # Kueue's webhook holds them to the shape that it has queued
    - containers.*.resources.requests
    - containers.*.ports
    - initContainers.*.resources.requests
    - initContainers.*.ports
    - nodeSelector
    - affinity
    - tolerations
    - runtimeClassName
    - overhead
    - topologySpreadConstraints
    - resourceClaims
  pods:
    - template: spec.leaderWorkerTemplate.leaderTemplate
    - template: spec.leaderWorkerTemplate.workerTemplate
      count: [spec.leaderWorkerTemplate.size]
      lessOneFor: spec.leaderWorkerTemplate.leaderTemplate

- apiVersion: serving.kserve.io/v1beta1
  kind: InferenceService
  resource: inferenceservices
  addon: kserve
  nameLimit: 37 # its Deployment is called NAME-predictor
  integration: deployment
  rollout: spec.predictor.deploymentStrategy
  scales: {min: spec.predictor.minReplicas, max: spec.predictor.maxReplicas}
  required: [spec.predictor.containers]
  forbidden:
    - spec.canary
    - spec.explainer
    - spec.transformer
    - spec.predictor.autoScaling
    - spec.predictor.batcher
    - spec.predictor.logger
    - spec.predictor.model
    - spec.predictor.storageUris
    - spec.predictor.workerSpec
  pods:
    - template: spec.predictor
      inline: true

- apiVersion: keda.sh/v1alpha1
  kind: ScaledObject
  resource: scaledobjects
  addon: keda
  nameLimit: 54
  scales: {target: spec.scaleTargetRef, min: spec.minReplicaCount, max: spec.maxReplicaCount}
  required: [spec.minReplicaCount, spec.maxReplicaCount]

- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  resource: httproutes
  addon: gateway-api

- apiVersion: monitoring.coreos.com/v1
  kind: PodMonitor
  resource: podmonitors
  partOfRuns: true
  addon: prometheus-operator

- apiVersion: external-secrets.io/v1
  kind: ExternalSecret
  resource: externalsecrets
  partOfRuns: true
  addon: external-secrets

# gpuplane adds these itself, for hardware with a deviceClass, and refuses any that a component renders.
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaimTemplate
  resource: resourceclaimtemplates
  partOfRuns: true
  addon: dra
