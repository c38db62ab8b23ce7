{{- define "argoMetadata" -}}
metadata:
  name: {{ .env }}.{{ .name }}
  namespace: argocd
  annotations: {argocd.argoproj.io/sync-options: Delete=false{{ with .wave }}, argocd.argoproj.io/sync-wave: "{{ . }}"{{ end }}}
  {{- if not .root }}
  finalizers: [resources-finalizer.argocd.argoproj.io]
  {{- end }}
  labels: {app.kubernetes.io/managed-by: gpuplane, cost/environment: {{ .env }}}
{{- end }}

{{- define "project" }}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
{{ template "argoMetadata" (dict "env" .Values.environment "name" .name "wave" -1) }}
spec:
  sourceRepos: [{{ quote .Values.repository }}]
  destinations: [{server: {{ quote .Values.server }}, namespace: {{ quote .namespace }}}]
  namespaceResourceWhitelist: {{ .kinds }}
  {{- if eq .namespace "*" }}
  clusterResourceWhitelist: {{ .kinds }}
  {{- end }}
{{- end }}

{{- define "application" }}
{{- $env := .Values.environment }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
{{ template "argoMetadata" (dict "env" $env "name" .name "root" .root) }}
spec:
  project: {{ $env }}.{{ .project }}
  source:
    repoURL: {{ .Values.repository }}
    targetRevision: env/{{ $env }}
    path: {{ .path }}
    {{- if .root }}
    directory: {recurse: true}
    {{- else }}
    directory: {include: "*.yaml"}
    {{- end }}
  destination:
    server: {{ .Values.server }}
    {{- with .namespace }}
    namespace: {{ . }}
    {{- end }}
  {{- if .workloads }}
  ignoreDifferences:
    - {group: batch, kind: CronJob, managedFieldsManagers: [kueue]}
    - {group: batch, kind: Job, managedFieldsManagers: [kueue]}
    - {group: jobset.x-k8s.io, kind: JobSet, managedFieldsManagers: [kueue]}
    - {group: kubeflow.org, kind: MPIJob, managedFieldsManagers: [kueue]}
    - {group: kubeflow.org, kind: PyTorchJob, managedFieldsManagers: [kueue]}
    - {group: ray.io, kind: RayJob, managedFieldsManagers: [kueue]}
    - {group: trainer.kubeflow.org, kind: TrainJob, managedFieldsManagers: [kueue]}
  {{- end }}
  syncPolicy:
    automated: {prune: true, selfHeal: true{{ if .workloads }}, allowEmpty: true{{ end }}}
    retry: {limit: 20, refresh: true, backoff: {duration: 5s, factor: 2, maxDuration: 30s}}
    syncOptions: [ApplyOutOfSyncOnly=true, RespectIgnoreDifferences=true]
{{- end }}

{{- $v := .Values }}
{{- $workloadKinds := toJson $v.kinds.workloads }}
{{- range $name, $_ := $v.tenants }}
{{- $namespace := printf "%s-%s" $name $v.environment }}
{{- $project := print $name ".workloads" }}
{{- $folder := print "clusters/onprem/tenants/" $name }}
{{- template "project" (dict "Values" $v "name" $project "namespace" $namespace "kinds" $workloadKinds) }}
{{- template "application" (dict "Values" $v "name" (print "onprem." $name ".tenancy") "project" "platform" "path" (print $folder "/tenancy") "namespace" $namespace) }}
{{- template "application" (dict "Values" $v "name" (print "onprem." $project) "project" $project "path" (print $folder "/workloads") "namespace" $namespace "workloads" true) }}
{{- end }}

{{- if $v.shared }}
{{- template "project" (dict "Values" $v "name" "gpuplane" "namespace" "argocd" "kinds" (toJson $v.kinds.argocd)) }}
{{- template "project" (dict "Values" $v "name" "platform" "namespace" "*" "kinds" (toJson $v.kinds.platform)) }}
{{- template "application" (dict "Values" $v "name" "gpuplane" "project" "gpuplane" "path" "argocd" "namespace" "argocd" "root" true) }}
{{- template "application" (dict "Values" $v "name" "onprem.shared" "project" "platform" "path" "clusters/onprem/shared") }}
{{- if eq $v.environment "prod" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
  annotations:
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    argocd.argoproj.io/sync-options: ServerSideApply=true,ClientSideApplyMigration=false,Prune=false,Delete=false
  labels: {app.kubernetes.io/part-of: argocd}
data:
  {{- range list "ClusterQueue" "LocalQueue" }}
  resource.customizations.health.kueue.x-k8s.io_{{ . }}: |
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.type == "Active" then
        return { status = condition.status == "True" and "Healthy" or "Degraded", message = condition.message }
      end
    end
    return { status = "Progressing" }
  {{- end }}
{{- end }}
{{- end }}
