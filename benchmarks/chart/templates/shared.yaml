{{- if .Values.shared }}
{{- $env := .Values.environment }}
{{- $labels := printf "{app.kubernetes.io/managed-by: gpuplane, cost/environment: %s}" $env }}
{{- range $resource, $group := dict "pods" "" "secrets" "" "workloads" "kueue.x-k8s.io" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: member-{{ $resource }}.{{ $env }}, labels: {{ $labels }}}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [{{ quote $group }}], apiVersions: ["*"], operations: ["*"], resources: [{{ $resource }}]}]
  validations: [{expression: "!has(request.options.orphanDependents)"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: member-{{ $resource }}.{{ $env }}, labels: {{ $labels }}}
spec: {policyName: member-{{ $resource }}.{{ $env }}, validationActions: [Deny]}
{{- end }}
{{- range $name, $hardware := .Values.hardware }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: {{ $name }}.{{ $env }}
  labels: {{ $labels }}
spec:
  nodeLabels: {{ toJson $hardware.nodeLabels }}
  {{- with $hardware.taints }}
  nodeTaints: {{ toJson . }}
  {{- end }}
{{- with $hardware.topology }}
  topologyName: {{ $name }}.{{ $env }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata:
  name: {{ $name }}.{{ $env }}
  labels: {{ $labels }}
spec:
  levels: [{nodeLabel: {{ .rack.label }}}, {nodeLabel: kubernetes.io/hostname}]
{{- end }}
{{- end }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata:
  name: gpuplane.{{ $env }}
  labels: {{ $labels }}
spec:
  {{ include "resourceGroups" (dict "Values" .Values "quotas" .Values.spare) }}
{{- range $name, $value := .Values.priorities }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata:
  name: {{ $name }}.{{ $env }}
  labels: {{ $labels }}
value: {{ $value }}
{{- end }}
{{- if eq $env "prod" }}
{{- $namespace := index .Values.addons "prometheus-operator" "namespace" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: gpuplane, namespace: {{ $namespace }}, labels: {{ $labels }}}
spec:
  groups:
    - name: gpuplane
      rules: [{record: "gpuplane:devices:seen", expr: group(DCGM_FI_DEV_GPU_UTIL)}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: gpuplane-dashboard, namespace: {{ $namespace }}, labels: {{ $labels }}}
data:
  gpuplane.json: '{"title": "gpuplane", "panels": []}'
{{- end }}
{{- end }}
