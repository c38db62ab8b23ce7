{{- define "service" }}
{{- $spec := .spec }}
{{- $metadata := printf "metadata:\n  name: %s\n  %s" .name (include "metadata" .) }}
{{- $_ := set . "track" "stable" }}
{{- with $spec.model }}
{{- $_ = set $ "command" (list "vllm" "serve" . (print "--port=" $spec.port) (print "--tensor-parallel-size=" (div $spec.gpus $.pods)) (print "--pipeline-parallel-size=" $.pods)) }}
{{- end }}
{{- if eq $spec.type "kserve-model" }}
{{- template "kserve" . }}
{{- else if gt .pods 1 }}
{{- template "leaderWorkerSet" . }}
{{- else }}
{{- template "deployment" . }}
{{- end }}
---
apiVersion: v1
kind: Service
{{ $metadata }}
spec:
  ports: [{name: http, port: {{ $spec.port }}, targetPort: http}]
  selector: {gpuplane.dev/name: {{ .name }}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ $metadata }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {gpuplane.dev/name: {{ .name }}}
  unhealthyPodEvictionPolicy: AlwaysAllow
{{- if kindIs "map" $spec.replicas }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ $metadata }}
spec:
  minReplicas: {{ $spec.replicas.min }}
  maxReplicas: {{ $spec.replicas.max }}
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: AverageValue, averageValue: 700m}}
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ .name }}}
{{- end }}
{{- end }}

{{- define "deployment" }}
{{- $canary := eq .track "canary" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .name }}{{ if $canary }}-canary{{ end }}
  {{ template "queued" . }}
spec:
  progressDeadlineSeconds: 2100
  {{- if $canary }}
  replicas: 1
  {{- else if not (or (kindIs "map" .spec.replicas) .spec.traits.autoscale) }}
  replicas: {{ .spec.replicas }}
  {{- end }}
  selector:
    matchLabels: {gpuplane.dev/name: {{ .name }}, gpuplane.dev/track: {{ .track }}}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    {{ template "pod" . }}
{{- end }}

{{- define "leaderWorkerSet" }}
---
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: {{ .name }}-group
  {{ template "queued" . }}
spec:
  replicas: {{ .spec.replicas }}
  rolloutStrategy: {type: RollingUpdate}
  startupPolicy: LeaderCreated
  leaderWorkerTemplate:
    size: {{ .pods }}
    restartPolicy: RecreateGroupOnPodRestart
    leaderTemplate:
      {{ include "pod" . | indent 2 | trim }}
    {{- $_ := set . "command" (append .command "--headless") }}
    workerTemplate:
      {{ include "pod" . | indent 2 | trim }}
{{- end }}

{{- define "kserve" }}
{{- $_ := set . "container" "kserve-container" }}
{{- $_ = set . "limitsCpu" true }}
---
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: {{ .name }}
  namespace: {{ .namespace }}
  annotations:
    serving.kserve.io/autoscalerClass: none
    serving.kserve.io/deploymentMode: Standard
    {{- with .spec.traits }}
    gpuplane.dev/traits: "{{ keys . | sortAlpha | join "," }}"
    {{- end }}
  labels: { {{- .labels }}, {{ .queue }}, networking.kserve.io/visibility: cluster-local}
spec:
  predictor:
      labels: { {{- .labels }}, gpuplane.dev/track: stable}
      minReplicas: {{ .spec.replicas }}
      maxReplicas: {{ .spec.replicas }}
      deploymentStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
      {{ template "podSpec" . }}
{{- end }}

{{- define "server" }}
          {{- $check := "tcpSocket: {port: http}" }}
          {{- with .healthPath }}{{ $check = printf "httpGet: {path: %q, port: http}" . }}{{ end }}
          ports: [{name: http, containerPort: {{ .port }}}]
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          startupProbe: { {{- $check }}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 150}
          readinessProbe: { {{- $check }}, periodSeconds: 10, timeoutSeconds: 5}
          livenessProbe: { {{- $check }}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 12}
{{- end }}
