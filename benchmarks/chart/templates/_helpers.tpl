{{- define "keep" -}}
annotations:
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}

{{/* "90m" or "12h" in seconds. */}}
{{- define "seconds" -}}
{{ mul (trimAll "hm" . | atoi) (hasSuffix "h" . | ternary 3600 60) }}
{{- end }}

{{/* Takes Values and quotas by hardware. */}}
{{- define "resourceGroups" -}}
resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu]
      flavors:
        {{- range $name, $quota := .quotas }}
        {{- $share := (index $.Values.hardware $name).perGpu }}
        - name: {{ $name }}.{{ $.Values.environment }}
          resources:
            - name: cpu
              nominalQuota: "{{ if $share }}{{ mul $quota.gpus $share.cpu }}{{ else }}{{ $quota.cpu }}{{ end }}"
            - name: memory
              nominalQuota: "{{ if $share }}{{ mul $quota.gpus $share.memoryGi }}Gi{{ else }}{{ $quota.memory }}{{ end }}"
            - name: nvidia.com/gpu
              nominalQuota: "{{ $quota.gpus | default 0 }}"
        {{- end }}
{{- end }}

{{/* The labels that all of a tenant's objects carry. Takes env, name and tenant. */}}
{{- define "tenantLabels" -}}
app.kubernetes.io/managed-by: gpuplane
cost/center: {{ .tenant.costCenter }}
cost/environment: {{ .env }}
cost/project: {{ .name }}
{{- end }}

{{/* This and all that follow take the context that workloads.yaml builds for a component. */}}
{{- define "metadata" -}}
metadata:
  name: {{ .name }}
  namespace: {{ .namespace }}
  {{- with .spec.traits }}
  annotations:
    gpuplane.dev/traits: {{ join "," . }}
  {{- end }}
  labels:
    {{- .labels | nindent 4 }}
{{- end }}

{{- define "queueLabels" -}}
kueue.x-k8s.io/priority-class: {{ .spec.priority }}.{{ .Values.environment }}
    kueue.x-k8s.io/queue-name: {{ .tenant }}-queue
{{- end }}
