{{- define "service" }}
{{- $scales := kindIs "map" .spec.replicas }}
{{- $metadata := include "metadata" . }}
---
apiVersion: apps/v1
kind: Deployment
{{ $metadata }}
    {{ include "queueLabels" . }}
spec:
  progressDeadlineSeconds: 2100
  {{- if not $scales }}
  replicas: {{ .spec.replicas }}
  {{- end }}
  selector:
    matchLabels: {gpuplane.dev/name: {{ .name }}}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{ include "pod" . }}
---
apiVersion: v1
kind: Service
{{ $metadata }}
spec:
  ports: [{name: http, port: {{ .spec.port }}, targetPort: http}]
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
{{- if $scales }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ $metadata }}
spec:
  minReplicas: {{ .spec.replicas.min }}
  maxReplicas: {{ .spec.replicas.max }}
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: AverageValue, averageValue: 700m}}
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ .name }}}
{{- end }}
{{- end }}

{{- define "server" }}
          {{- $check := "tcpSocket: {port: http}" }}
          {{- with .healthPath }}{{ $check = printf "httpGet: {path: %q, port: http}" . }}{{ end }}
          ports: [{name: http, containerPort: {{ .port }}}]
          startupProbe: { {{- $check }}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 150}
          readinessProbe: { {{- $check }}, periodSeconds: 10, timeoutSeconds: 5}
          livenessProbe: { {{- $check }}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 12}
{{- end }}
