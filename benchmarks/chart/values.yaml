# benchmarks/values.py supplies the platform and the tenants.
environment: dev
shared: true # whether to render the objects that belong to no tenant
server: https://kubernetes.default.svc
tenants: {}

defaults:
  training-job: {priority: standard, retries: 2, gracePeriodSeconds: 300}
  notebook: {priority: standard, retries: 1, gracePeriodSeconds: 30, timeLimit: 12h, port: 8888}
  inference-service: {priority: serving, gracePeriodSeconds: 60}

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
    - {group: batch, kind: Job}
    - {group: policy, kind: PodDisruptionBudget}
