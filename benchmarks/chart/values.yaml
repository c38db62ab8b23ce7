# benchmarks/values.py supplies the platform and the tenants.
environment: dev
shared: true # whether to render the objects that belong to no tenant
server: https://kubernetes.default.svc
tenants: {}

# Each type's template and defaults. A hashed name changes with the spec, as an immutable object's must.
types:
  training-job: {template: job, hashed: true, priority: standard, retries: 2, grace: 300}
  notebook: {template: job, hashed: true, priority: standard, retries: 1, grace: 30, timeLimit: 12h}
  sweep: {template: sweep, hashed: true, priority: standard, grace: 60}
  ray-job: {template: ray, hashed: true, priority: standard, grace: 60}
  manifest: {template: manifest, hashed: true, priority: standard}
  scheduled-job: {template: cron, priority: standard, retries: 2, grace: 60}
  inference-service: {template: service, serves: true, priority: serving, grace: 60}
  llm-service: {template: service, serves: true, priority: serving, grace: 60}
  kserve-model: {template: service, serves: true, priority: serving, grace: 60}
  volume: {template: volume}

# What each of Argo CD's projects may hold.
kinds:
  platform: [{group: "*", kind: "*"}]
  argocd:
    - {group: argoproj.io, kind: AppProject}
    - {group: argoproj.io, kind: Application}
    - {group: "", kind: ConfigMap}
  workloads:
    - {group: "", kind: ConfigMap}
    - {group: "", kind: PersistentVolumeClaim}
    - {group: "", kind: Service}
    - {group: apps, kind: Deployment}
    - {group: autoscaling, kind: HorizontalPodAutoscaler}
    - {group: batch, kind: CronJob}
    - {group: batch, kind: Job}
    - {group: external-secrets.io, kind: ExternalSecret}
    - {group: gateway.networking.k8s.io, kind: HTTPRoute}
    - {group: jobset.x-k8s.io, kind: JobSet}
    - {group: keda.sh, kind: ScaledObject}
    - {group: kubeflow.org, kind: MPIJob}
    - {group: kubeflow.org, kind: PyTorchJob}
    - {group: leaderworkerset.x-k8s.io, kind: LeaderWorkerSet}
    - {group: monitoring.coreos.com, kind: PodMonitor}
    - {group: policy, kind: PodDisruptionBudget}
    - {group: ray.io, kind: RayJob}
    - {group: resource.k8s.io, kind: ResourceClaimTemplate}
    - {group: serving.kserve.io, kind: InferenceService}
    - {group: trainer.kubeflow.org, kind: TrainJob}
    - {group: trainer.kubeflow.org, kind: TrainingRuntime}
