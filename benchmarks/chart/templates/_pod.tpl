{{/* A pod template's fields, indented to go under spec.template. The context may override its parts. */}}
{{- define "pod" -}}
    metadata:
      labels: { {{- .labels }}{{ with .track }}, gpuplane.dev/track: {{ . }}{{ end }}}
      {{- $traits := .spec.traits }}
      {{- $rdma := hasKey $traits "rdma" }}
      {{- if or $rdma $traits.topology .script }}
      annotations:
        {{- if $rdma }}
        k8s.v1.cni.cncf.io/networks: {{ join "," .hardware.settings.rdma.networks }}
        {{- end }}
        {{- with $traits.topology }}
        kueue.x-k8s.io/podset-required-topology: {{ index $.hardware.topology .within "label" }}
        {{- end }}
        {{- with .script }}
        gpuplane.dev/file-0: {{ quote . }}
        {{- end }}
      {{- end }}
    spec:
      {{ template "podSpec" . }}
{{- end }}

{{- define "podSpec" -}}
{{- $spec := .spec }}
{{- $traits := $spec.traits }}
{{- $root := hasKey $traits "run-as-root" }}
{{- $rdma := hasKey $traits "rdma" }}
{{- $gpus := div $spec.gpus .pods }}
{{- $cpu := $spec.cpu }}
{{- $memory := $spec.memory }}
{{- if .helper }}
{{- $gpus = 0 }}{{ $cpu = 1 }}{{ $memory = "4Gi" }}
{{- else if $gpus }}
{{- $cpu = mul $gpus .hardware.perGpu.cpu }}
{{- $memory = printf "%dGi" (mul $gpus .hardware.perGpu.memoryGi) }}
{{- end }}
{{- $grace := ternary 600 (int .type.grace) (not (not $traits.checkpoint)) -}}
      automountServiceAccountToken: false
      {{- if and $gpus (lt $gpus (int .hardware.node.gpus)) (not (hasKey .hardware "topology")) }}
      affinity:
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: {{ $gpus }}
              podAffinityTerm:
                labelSelector: {matchExpressions: [{key: gpuplane.dev/hardware, operator: Exists}]}
                namespaceSelector: {}
                topologyKey: kubernetes.io/hostname
      {{- end }}
      containers:
        - name: {{ or .container "main" }}
          image: "{{ or .image $spec.image }}"
          {{- if .type.serves }}
          {{- template "server" $spec }}
          {{- else if eq $spec.type "notebook" }}
          {{- template "jupyter" $spec }}
          {{- end }}
          {{- with or .command $spec.command }}
          command: {{ toJson . }}
          {{- end }}
          {{- with $spec.args }}
          args: {{ toJson . }}
          {{- end }}
          env:
            - {name: HOME, value: /home/workload}
            - {name: USER, value: workload}
            {{- if eq $spec.type "training-job" }}
            {{- template "torchrun" . }}
            {{- else if $spec.grid }}
            - name: TRIAL
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
            {{- end }}
            {{- if and (not .type.serves) (gt $grace 30) }}
            - {name: TORCH_ELASTIC_SHUTDOWN_TIMEOUT, value: "{{ $grace }}"}
            {{- end }}
            {{- if not $gpus }}
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
            {{- end }}
            {{- range $name, $value := $spec.envVars }}
            - name: {{ $name }}
              {{- if kindIs "string" $value }}
              value: {{ quote $value }}
              {{- else }}
              valueFrom:
                secretKeyRef: {name: {{ $value.secret }}, key: {{ $value.key }}}
              {{- end }}
            {{- end }}
            {{- with index $traits "external-secret" }}
            {{- range $name, $_ := .keys }}
            - {name: {{ $name }}, valueFrom: {secretKeyRef: {name: {{ $.name }}.external, key: {{ $name }}}}}
            {{- end }}
            {{- end }}
            {{- if $traits.checkpoint }}
            - {name: CHECKPOINT_DIR, value: /checkpoints}
            {{- end }}
            {{- if $rdma }}
            {{- range $name, $value := .hardware.settings.rdma.envVars }}
            - {name: {{ $name }}, value: {{ quote $value }}}
            {{- end }}
            {{- end }}
          resources:
            {{- $devices := "" }}
            {{- if $gpus }}{{ $devices = printf ", %s: '%d'" .hardware.resource $gpus }}{{ end }}
            {{- if $rdma }}{{ $devices = printf "%s, %s: '%d'" $devices .hardware.settings.rdma.resource $gpus }}{{ end }}
            limits: {memory: {{ $memory }}{{ $devices }}{{ if .limitsCpu }}, cpu: "{{ $cpu }}"{{ end }}}
            requests: {cpu: "{{ $cpu }}", memory: {{ $memory }}{{ $devices }}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              {{- if $root }}
              add: [CHOWN, DAC_OVERRIDE, FOWNER, SETGID, SETUID]
              {{- end }}
          volumeMounts:
            {{- range $name, $path := $spec.volumes }}
            - {name: {{ $name }}, mountPath: {{ $path }}}
            {{- end }}
            {{- with $traits.checkpoint }}
            - {name: {{ .volume }}, mountPath: /checkpoints, subPath: {{ $.name }}}
            {{- end }}
            {{- if .script }}
            - {name: 0-files, mountPath: /etc/gpuplane/script, subPath: file-0, readOnly: true}
            {{- end }}
            - {name: 0-shm, mountPath: /dev/shm}
            - {name: 0-tmp, mountPath: /tmp}
            - {name: 0-home, mountPath: /home/workload}
      enableServiceLinks: false
      nodeSelector: { {{- range $key, $value := .hardware.nodeLabels }}{{ $key }}: {{ $value }},{{ end }}}
      {{- if not .type.serves }}
      restartPolicy: Never
      {{- end }}
      securityContext:
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: {{ ternary 0 1000 $root }}
        runAsNonRoot: {{ not $root }}
        runAsUser: {{ ternary 0 1000 $root }}
        seccompProfile: {type: RuntimeDefault}
      serviceAccountName: workload
      {{- with .subdomain }}
      subdomain: {{ . }}
      {{- end }}
      terminationGracePeriodSeconds: {{ $grace }}
      {{- with .hardware.taints }}
      tolerations:
        {{- range . }}
        - {key: {{ .key }}, operator: Exists, effect: {{ .effect }}}
        {{- end }}
      {{- end }}
      {{- if or (gt .pods 1) .type.serves }}
      topologySpreadConstraints:
        - labelSelector:
            matchLabels: {gpuplane.dev/name: {{ .name }}}
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
      {{- end }}
      volumes:
        {{- range $name, $_ := $spec.volumes }}
        - {name: {{ $name }}, persistentVolumeClaim: {claimName: {{ $name }}}}
        {{- end }}
        {{- with $traits.checkpoint }}
        - {name: {{ .volume }}, persistentVolumeClaim: {claimName: {{ .volume }}}}
        {{- end }}
        {{- if .script }}
        - name: 0-files
          downwardAPI:
            defaultMode: 365
            items: [{path: file-0, fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['gpuplane.dev/file-0']"}}]
        {{- end }}
        - {name: 0-shm, emptyDir: {medium: Memory}}
        - {name: 0-tmp, emptyDir: {}}
        - {name: 0-home, emptyDir: {}}
{{- end }}
