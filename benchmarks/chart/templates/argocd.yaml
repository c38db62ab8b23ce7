{{- define "argoMetadata" -}}
metadata:
  name: {{ .env }}.{{ .name }}
  namespace: argocd
  annotations: {argocd.argoproj.io/sync-wave: "{{ .wave }}"}
  {{- if not .root }}
  finalizers: [resources-finalizer.argocd.argoproj.io]
  {{- end }}
  labels: {app.kubernetes.io/managed-by: gpuplane, cost/environment: {{ .env }}}
{{- end }}

{{- define "project" }}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
{{ include "argoMetadata" (dict "env" .Values.environment "name" .name "wave" -1) }}
spec:
  sourceRepos: [{{ quote .Values.repository }}]
  destinations: [{server: {{ quote .Values.server }}, namespace: {{ quote .namespace }}}]
  namespaceResourceWhitelist: {{ toJson .kinds }}
  {{- if eq .namespace "*" }}
  clusterResourceWhitelist: {{ toJson .kinds }}
  {{- end }}
{{- end }}

{{- define "application" }}
{{- $env := .Values.environment }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
{{ include "argoMetadata" (dict "env" $env "name" .name "wave" .wave "root" .root) }}
spec:
  project: {{ $env }}.{{ .project }}
  source:
    repoURL: {{ .Values.repository }}
    targetRevision: env/{{ $env }}
    path: {{ .path }}
    {{- if .root }}
    directory: {recurse: true}
    {{- end }}
  destination:
    server: {{ .Values.server }}
    {{- with .namespace }}
    namespace: {{ . }}
    {{- end }}
  {{- if .workloads }}
  ignoreDifferences: [{group: batch, kind: Job, managedFieldsManagers: [kueue]}]
  {{- end }}
  syncPolicy:
    automated: {prune: true, selfHeal: true{{ if .workloads }}, allowEmpty: true{{ end }}}
    retry: {limit: -1, refresh: true, backoff: {duration: 5s, factor: 2, maxDuration: 1m}}
    syncOptions: [ApplyOutOfSyncOnly=true, RespectIgnoreDifferences=true]
{{- end }}

{{- $v := .Values }}
{{- range $name, $_ := $v.tenants }}
{{- $namespace := printf "%s-%s" $name $v.environment }}
{{- $project := print $name ".workloads" }}
{{- $folder := print "clusters/onprem/tenants/" $name }}
{{- include "project" (dict "Values" $v "name" $project "namespace" $namespace "kinds" $v.kinds.workloads) }}
{{- include "application" (dict "Values" $v "name" (print "onprem." $name ".tenancy") "project" "platform" "path" (print $folder "/tenancy") "namespace" $namespace "wave" 1) }}
{{- include "application" (dict "Values" $v "name" (print "onprem." $project) "project" $project "path" (print $folder "/workloads") "namespace" $namespace "wave" 2 "workloads" true) }}
{{- end }}

{{- if $v.shared }}
{{- include "project" (dict "Values" $v "name" "gpuplane" "namespace" "argocd" "kinds" $v.kinds.argocd) }}
{{- include "project" (dict "Values" $v "name" "platform" "namespace" "*" "kinds" $v.kinds.platform) }}
{{- include "application" (dict "Values" $v "name" "gpuplane" "project" "gpuplane" "path" "argocd" "namespace" "argocd" "wave" 0 "root" true) }}
{{- include "application" (dict "Values" $v "name" "onprem.shared" "project" "platform" "path" "clusters/onprem/shared" "wave" 0) }}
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
