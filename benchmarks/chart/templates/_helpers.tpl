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
{{- $rdma := hasKey .quotas "h100" -}}
resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu{{ if $rdma }}, rdma/ib{{ end }}]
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
            {{- if $rdma }}
            - name: rdma/ib
              nominalQuota: "{{ if eq $name "h100" }}{{ $quota.gpus }}{{ else }}0{{ end }}"
            {{- end }}
        {{- end }}
{{- end }}

{{/* The labels that all of a tenant's objects carry, to go between braces. Takes env, name and tenant. */}}
{{- define "tenantLabels" -}}
app.kubernetes.io/managed-by: gpuplane, cost/center: {{ .tenant.costCenter }}, cost/environment: {{ .env }}, cost/project: {{ .name }}
{{- end }}

{{/* This and the other files' helpers take the context that workloads.yaml builds for a component. */}}
{{- define "metadata" -}}
  namespace: {{ .namespace }}
  {{- with .spec.traits }}
  annotations: {gpuplane.dev/traits: "{{ keys . | sortAlpha | join "," }}"}
  {{- end }}
  labels: { {{- .labels }}}
{{- end }}

{{/* The same, for what Kueue queues. */}}
{{- define "queued" -}}
  namespace: {{ .namespace }}
  {{- with .spec.traits }}
  annotations: {gpuplane.dev/traits: "{{ keys . | sortAlpha | join "," }}"}
  {{- end }}
  labels: { {{- .labels }}, {{ .queue }}{{ with .limit }}, kueue.x-k8s.io/max-exec-time-seconds: "{{ add . 60 }}"{{ end }}}
{{- end }}
