{{- $env := .Values.environment }}
{{- range $tenantName, $tenant := .Values.tenants }}
{{- $tenantLabels := include "tenantLabels" (dict "env" $env "name" $tenantName "tenant" $tenant) }}
{{- range $component, $spec := $tenant.components }}
  {{- $name := $component }}
  {{- $isRun := has $spec.type (list "training-job" "notebook") }}
  {{- if $isRun }}
    {{- $name = printf "%s-%s" $component (toJson $spec | sha256sum | trunc 8) }}
  {{- end }}
  {{- $labels := printf "%s\ncost/component: %s\ngpuplane.dev/name: %s\ngpuplane.dev/type: %s" $tenantLabels $component $name $spec.type }}
  {{- $context := dict "Values" $.Values "tenant" $tenantName "namespace" (printf "%s-%s" $tenantName $env) "name" $name "spec" $spec "labels" $labels "pods" 1 }}
  {{- if eq $spec.type "volume" }}
    {{- include "volume" $context }}
  {{- else }}
    {{- $hardware := index $.Values.hardware $spec.hardware }}
    {{- $_ := merge $spec (index $.Values.defaults $spec.type) }}
    {{- $_ = set $context "hardware" $hardware }}
    {{- $_ = set $context "labels" (printf "%s\ngpuplane.dev/hardware: %s" $labels $spec.hardware) }}
    {{- if and $spec.gpus (eq $spec.type "training-job") }}
      {{- $_ = set $context "pods" (div (add $spec.gpus $hardware.node.gpus -1) $hardware.node.gpus) }}
    {{- end }}
    {{- include (ternary "run" "service" $isRun) $context }}
  {{- end }}
{{- end }}
{{- end }}
