{{/* The objects that traits add. What they change in a pod is in _pod.tpl. */}}
{{- define "traits" }}
{{- $traits := .spec.traits }}
{{- $addons := .Values.addons }}
{{- $env := .Values.environment }}
{{- with $traits.canary }}
{{- $_ := set $ "track" "canary" }}
{{- $_ = set $ "image" .image }}
{{- template "deployment" $ }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.name }}-canary
  {{ template "metadata" $ }}
spec:
  ports: [{name: http, port: {{ $.spec.port }}, targetPort: http}]
  selector: {gpuplane.dev/name: {{ $.name }}, gpuplane.dev/track: canary}
{{- end }}

{{- if hasKey $traits "expose" }}
{{- $gateway := index $addons "gateway-api" }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: {{ .name }}
  {{ template "metadata" . }}
spec:
  hostnames: [{{ .name }}.{{ .namespace }}.{{ $gateway.domain }}]
  parentRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: {{ $gateway.gateway }}, namespace: {{ $gateway.namespace }}}]
  rules:
    - backendRefs: [{group: "", kind: Service, name: {{ .name }}, port: {{ .spec.port }}, weight: 1}]
      matches: [{path: {type: PathPrefix, value: /}}]
      timeouts: {request: 300s}
{{- template "ingress" (dict "of" . "role" "gateway" "from" $gateway.namespace "port" .spec.port) }}
{{- end }}

{{- if hasKey $traits "metrics" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .name }}
  {{ template "metadata" . }}
spec:
  podMetricsEndpoints: [{interval: 30s, path: /metrics, port: http}]
  podTargetLabels: [cost/component, gpuplane.dev/track]
  sampleLimit: 20000
  selector:
    matchLabels: {gpuplane.dev/name: {{ .name }}}
{{- template "ingress" (dict "of" . "role" "prometheus" "from" (index $addons "prometheus-operator" "namespace") "port" .spec.port) }}
{{- end }}

{{- with $traits.autoscale }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $.name }}
  {{ template "metadata" $ }}
spec:
  advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 600}}}}
  cooldownPeriod: 600
  minReplicaCount: {{ .min }}
  maxReplicaCount: {{ .max }}
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $.name }}}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        query: sum(avg_over_time(DCGM_FI_DEV_GPU_UTIL{exported_namespace="{{ $.namespace }}",exported_pod=~"{{ $.name }}-.+"}[2m])) / {{ $.spec.gpus }}
        serverAddress: {{ index $addons "prometheus-operator" "url" }}
        threshold: "{{ .gpuUse }}"
{{- end }}

{{- with index $traits "external-secret" }}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: {{ $.name }}
  {{ template "metadata" $ }}
spec:
  data:
    {{- range $name, $key := .keys }}
    - {secretKey: {{ $name }}, remoteRef: {key: {{ $.tenant }}/{{ $env }}/{{ $key }}}}
    {{- end }}
  refreshInterval: 1h0m0s
  secretStoreRef: {kind: ClusterSecretStore, name: {{ index $addons "external-secrets" "store" }}}
  target: {creationPolicy: Owner, name: {{ $.name }}.external}
{{- end }}

{{- range $name, $caller := index $traits "allow-from" }}
{{- template "ingress" (dict "of" $ "role" "callers" "from" (print $name "-" $env) "port" $.spec.port) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $.name }}.callers.{{ $.namespace }}
  namespace: {{ $name }}-{{ $env }}
  labels: { {{- template "tenantLabels" (dict "env" $env "name" $name "tenant" $caller) }}}
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ $.namespace }}}}
          podSelector: {matchLabels: {gpuplane.dev/name: {{ $.name }}}}
      ports: [{port: {{ $.spec.port }}, protocol: TCP}]
{{- end }}
{{- end }}

{{/* Takes a component's context as of, and a role, a namespace and a port. */}}
{{- define "ingress" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .of.name }}.{{ .role }}
  {{ template "metadata" .of }}
spec:
  podSelector: {matchLabels: {gpuplane.dev/name: {{ .of.name }}}}
  policyTypes: [Ingress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ .from }}}}}]
      ports: [{port: {{ .port }}, protocol: TCP}]
{{- end }}
