{{- define "job" }}
{{- with or .spec.timeLimit .type.timeLimit }}{{ $_ := set $ "limit" (include "seconds" .) }}{{ end }}
{{- if gt .pods 1 }}{{ $_ := set . "subdomain" .name }}{{ end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .name }}
  {{ template "queued" . }}
spec:
  {{ template "jobSpec" . }}
{{- if gt .pods 1 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .name }}
  {{ template "metadata" . }}
spec:
  clusterIP: None
  ports: [{name: rendezvous, port: 29500}]
  publishNotReadyAddresses: true
  selector: {gpuplane.dev/name: {{ .name }}}
{{- end }}
{{- end }}

{{- define "jobSpec" -}}
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}, {type: TerminatedByKueue, status: "True"}]
  {{- with .limit }}
  activeDeadlineSeconds: {{ . }}
  {{- end }}
  {{- if .trials }}
  backoffLimitPerIndex: 1
  completionMode: Indexed
  completions: {{ .trials }}
  parallelism: {{ .spec.parallel }}
  {{- else if gt .pods 1 }}
  backoffLimitPerIndex: {{ .type.retries }}
  completionMode: Indexed
  completions: {{ .pods }}
  maxFailedIndexes: 0
  parallelism: {{ .pods }}
  {{- else }}
  backoffLimit: {{ .type.retries }}
  {{- end }}
  {{- if not .spec.launcher }}
  suspend: true
  {{- end }}
  template:
    {{ template "pod" . }}
{{- end }}

{{- define "sweep" }}
{{- $trials := 1 }}
{{- $script := "" }}
{{- range $name, $values := .spec.grid }}
{{- $script = printf "%s%s=$(echo %s | cut -d' ' -f$((TRIAL / %d %% %d + 1)))\n" $script $name (join " " $values) $trials (len $values) }}
{{- $trials = mul $trials (len $values) }}
{{- end }}
{{- $_ := set . "trials" $trials }}
{{- $_ = set . "script" (printf "%sexec %s\n" $script (join " " .spec.command | replace "$(" "${" | replace ")" "}")) }}
{{- $_ = set . "command" (list "/bin/sh" "/etc/gpuplane/script") }}
{{- template "job" . }}
{{- end }}

{{- define "cron" }}
{{- $_ := set . "limit" (include "seconds" .spec.timeLimit) }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .name }}
  {{ template "queued" . }}
spec:
  schedule: {{ quote .spec.schedule }}
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 3
  successfulJobsHistoryLimit: 3
  jobTemplate:
    metadata:
      labels: { {{- .labels }}, {{ .queue }}}
    spec:
      {{ include "jobSpec" . | indent 4 | trim }}
{{- end }}

{{/* The fleet's raw objects are Jobs of one container. */}}
{{- define "manifest" }}
{{- range .spec.objects }}
{{- $container := first .spec.template.spec.containers }}
---
apiVersion: {{ .apiVersion }}
kind: {{ .kind }}
metadata:
  name: {{ $.name }}-{{ .metadata.name }}
  {{ template "queued" $ }}
spec:
  backoffLimit: {{ .spec.backoffLimit }}
  podReplacementPolicy: Failed
  suspend: true
  template:
    metadata:
      labels: { {{- $.labels }}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: {{ $container.name }}
          image: {{ quote $container.image }}
          resources: {{ toJson $container.resources }}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      nodeSelector: {{ toJson $.hardware.nodeLabels }}
      restartPolicy: Never
      securityContext: {runAsGroup: 1000, runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      serviceAccountName: workload
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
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
          args:
            - jupyter
            - lab
            - --no-browser
            - --allow-root
            - --ServerApp.ip=127.0.0.1
            - --ServerApp.port=8888
            - --ServerApp.shutdown_no_activity_timeout={{ $idle }}
            - --MappingKernelManager.cull_idle_timeout={{ $idle }}
            - --MappingKernelManager.cull_interval={{ min 60 $idle }}
            - --MappingKernelManager.cull_connected=True
            - --TerminalManager.cull_inactive_timeout={{ $idle }}
            - --TerminalManager.cull_interval={{ min 60 $idle }}
{{- end }}
