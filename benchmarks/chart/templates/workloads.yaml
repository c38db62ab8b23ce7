{{- $v := .Values }}
{{- $env := $v.environment }}
{{- range $tenantName, $tenant := $v.tenants }}
{{- $tenantLabels := include "tenantLabels" (dict "env" $env "name" $tenantName "tenant" $tenant) }}
{{- $namespace := printf "%s-%s" $tenantName $env }}
{{- range $component, $spec := $tenant.components }}
  {{- $type := index $v.types $spec.type }}
  {{- $name := $component }}
  {{- if $type.hashed }}
    {{- $name = printf "%s-%s" $component (toJson $spec | sha256sum | trunc 8) }}
  {{- end }}
  {{- $labels := printf "%s, cost/component: %s, gpuplane.dev/name: %s, gpuplane.dev/type: %s" $tenantLabels $component $name $spec.type }}
  {{- $context := dict "Values" $v "tenant" $tenantName "namespace" $namespace "name" $name "spec" $spec "type" $type "labels" $labels "pods" 1 }}
  {{- if $spec.hardware }}
    {{- $hardware := index $v.hardware $spec.hardware }}
    {{- $_ := set $context "hardware" $hardware }}
    {{- $_ = set $context "labels" (printf "%s, gpuplane.dev/hardware: %s" $labels $spec.hardware) }}
    {{- $_ = set $context "queue" (printf "kueue.x-k8s.io/priority-class: %s.%s, kueue.x-k8s.io/queue-name: %s-queue" ($spec.priority | default $type.priority) $env $tenantName) }}
    {{- if $spec.gpus }}
      {{- $_ = set $context "pods" (div (add $spec.gpus $hardware.node.gpus -1) $hardware.node.gpus) }}
    {{- end }}
  {{- end }}
  {{- include ($spec.launcher | default $type.template) $context }}
  {{- if $spec.traits }}
    {{- include "traits" $context }}
  {{- end }}
{{- end }}
{{- end }}
