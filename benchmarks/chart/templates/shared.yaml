{{- if .Values.shared }}
{{- $env := .Values.environment }}
{{- $labels := printf "{app.kubernetes.io/managed-by: gpuplane, cost/environment: %s}" $env }}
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
{{- end }}
