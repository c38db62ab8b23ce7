{{- define "run" }}
{{- $limit := .spec.timeLimit }}
---
apiVersion: batch/v1
kind: Job
{{ include "metadata" . }}
    {{ include "queueLabels" . }}
    {{- if $limit }}
    kueue.x-k8s.io/max-exec-time-seconds: "{{ add (include "seconds" $limit) 60 }}"
    {{- end }}
spec:
  {{- if $limit }}
  activeDeadlineSeconds: {{ include "seconds" $limit }}
  {{- end }}
  {{- if gt .pods 1 }}
  backoffLimitPerIndex: {{ .spec.retries }}
  completionMode: Indexed
  completions: {{ .pods }}
  maxFailedIndexes: 0
  parallelism: {{ .pods }}
  {{- else }}
  backoffLimit: {{ .spec.retries }}
  {{- end }}
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  suspend: true
  {{ include "pod" . }}
{{- if gt .pods 1 }}
---
apiVersion: v1
kind: Service
{{ include "metadata" . }}
spec:
  clusterIP: None
  ports: [{name: rendezvous, port: 29500}]
  publishNotReadyAddresses: true
  selector: {gpuplane.dev/name: {{ .name }}}
{{- end }}
{{- end }}

{{- define "torchrun" }}
            - {name: PET_NNODES, value: "{{ .pods }}"}
            - {name: PET_NPROC_PER_NODE, value: "{{ div .spec.gpus .pods | max 1 }}"}
            {{- if gt .pods 1 }}
            - name: PET_NODE_RANK
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
            {{- range list "" "PET_" }}
            - {name: {{ . }}MASTER_ADDR, value: {{ $.name }}-0.{{ $.name }}}
            - {name: {{ . }}MASTER_PORT, value: "29500"}
            {{- end }}
            {{- end }}
{{- end }}

{{- define "jupyter" }}
          {{- $idle := include "seconds" .idleTimeout }}
          command: [jupyter, lab]
          args:
            - --no-browser
            - --allow-root
            - --ServerApp.ip=127.0.0.1
            - --ServerApp.port={{ .port }}
            - --ServerApp.shutdown_no_activity_timeout={{ $idle }}
            - --MappingKernelManager.cull_idle_timeout={{ $idle }}
            - --MappingKernelManager.cull_interval={{ min 60 $idle }}
            - --MappingKernelManager.cull_connected=True
            - --TerminalManager.cull_inactive_timeout={{ $idle }}
            - --TerminalManager.cull_interval={{ min 60 $idle }}
{{- end }}
