{{/* A pod template, indented to go under spec. */}}
{{- define "pod" -}}
{{- $spec := .spec }}
{{- $traits := $spec.traits | default list }}
{{- $root := has "run-as-root" $traits }}
{{- $gpus := div $spec.gpus .pods }}
{{- $cpu := $spec.cpu }}
{{- $memory := $spec.memory }}
{{- with .hardware.perGpu }}
{{- $cpu = mul $gpus .cpu }}
{{- $memory = printf "%dGi" (mul $gpus .memoryGi) }}
{{- end -}}
template:
    metadata:
      labels:
        {{- .labels | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: main
          image: {{ $spec.image | quote }}
          {{- if eq $spec.type "notebook" }}
          {{- include "jupyter" $spec }}
          {{- else if eq $spec.type "inference-service" }}
          {{- include "server" $spec }}
          {{- end }}
          {{- with $spec.command }}
          command: {{ toJson . }}
          {{- end }}
          {{- with $spec.args }}
          args: {{ toJson . }}
          {{- end }}
          env:
            - {name: HOME, value: /home/workload}
            - {name: USER, value: workload}
            {{- if eq $spec.type "training-job" }}
            {{- include "torchrun" . }}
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
          resources:
            limits:
              memory: {{ $memory }}
              {{- if $gpus }}
              {{ .hardware.resource }}: "{{ $gpus }}"
              {{- end }}
            requests:
              cpu: "{{ $cpu }}"
              memory: {{ $memory }}
              {{- if $gpus }}
              {{ .hardware.resource }}: "{{ $gpus }}"
              {{- end }}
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
            - {name: 0-shm, mountPath: /dev/shm}
            - {name: 0-tmp, mountPath: /tmp}
            - {name: 0-home, mountPath: /home/workload}
      enableServiceLinks: false
      nodeSelector: {{ toJson .hardware.nodeLabels }}
      {{- if ne $spec.type "inference-service" }}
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
      {{- if gt .pods 1 }}
      subdomain: {{ .name }}
      {{- end }}
      terminationGracePeriodSeconds: {{ $spec.gracePeriodSeconds }}
      {{- with .hardware.taints }}
      tolerations:
        {{- range . }}
        - {key: {{ .key }}, operator: Exists, effect: {{ .effect }}}
        {{- end }}
      {{- end }}
      {{- if or (gt .pods 1) (eq $spec.type "inference-service") }}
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
        - {name: 0-shm, emptyDir: {medium: Memory}}
        - {name: 0-tmp, emptyDir: {}}
        - {name: 0-home, emptyDir: {}}
{{- end }}
