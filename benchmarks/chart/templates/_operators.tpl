{{- define "jobSetSpec" -}}
  failurePolicy:
    maxRestarts: {{ .type.retries }}
    restartStrategy: BlockingRecreate
    rules:
      - {name: disrupted, action: RestartJobSetAndIgnoreMaxRestarts, onJobFailureReasons: [PodFailurePolicy]}
      - {name: outOfTime, action: FailJobSet, onJobFailureReasons: [DeadlineExceeded]}
  network: {enableDNSHostnames: true, publishNotReadyAddresses: true}
  replicatedJobs:
    - name: node
      replicas: 1
      template:
        spec:
          {{ include "jobSpec" . | indent 8 | trim }}
{{- end }}

{{- define "jobset" }}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: {{ .name }}
  {{ template "queued" . }}
spec:
  suspend: true
  {{ template "jobSetSpec" . }}
{{- end }}

{{- define "trainjob" }}
{{- $_ := set . "container" "node" }}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: {{ .name }}
  {{ template "queued" . }}
spec:
  template:
    spec:
      {{ include "jobSetSpec" . | indent 4 | trim }}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: {{ .name }}
  {{ template "queued" . }}
spec:
  runtimeRef: {apiGroup: trainer.kubeflow.org, kind: TrainingRuntime, name: {{ .name }}}
  suspend: true
{{- end }}

{{- define "pytorchjob" }}
{{- $_ := set . "container" "pytorch" }}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: {{ .name }}
  {{ template "queued" . }}
spec:
  nprocPerNode: "{{ div .spec.gpus .pods }}"
  runPolicy: {backoffLimit: {{ .type.retries }}, cleanPodPolicy: Running, suspend: true}
  pytorchReplicaSpecs:
    Worker:
      replicas: {{ .pods }}
      restartPolicy: OnFailure
      template:
        {{ include "pod" . | indent 4 | trim }}
{{- end }}

{{- define "mpijob" }}
---
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: {{ .name }}
  {{ template "queued" . }}
spec:
  mpiImplementation: OpenMPI
  runLauncherAsWorker: true
  runPolicy: {backoffLimit: {{ .type.retries }}, cleanPodPolicy: Running, suspend: true}
  slotsPerWorker: {{ div .spec.gpus .pods }}
  sshAuthMountPath: /etc/mpi-keys
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        {{ include "pod" . | indent 4 | trim }}
    {{- $_ := set . "script" "exec /usr/sbin/sshd -De -f /dev/null -p 2222 -h /etc/mpi-keys/id_rsa\n" }}
    {{- $_ = set . "command" (list "/bin/sh" "/etc/gpuplane/script") }}
    Worker:
      replicas: {{ sub .pods 1 }}
      template:
        {{ include "pod" . | indent 4 | trim }}
{{- end }}

{{- define "ray" }}
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: {{ .name }}
  {{ template "queued" . }}
spec:
  backoffLimit: 0
  entrypoint: {{ join " " .spec.command | quote }}
  shutdownAfterJobFinishes: true
  suspend: true
  rayClusterSpec:
    workerGroupSpecs:
      - groupName: workers
        replicas: {{ .pods }}
        minReplicas: 0
        maxReplicas: {{ .pods }}
        rayStartParams: {num-gpus: "{{ div .spec.gpus .pods }}"}
        template:
          {{ include "pod" . | indent 6 | trim }}
    {{- $_ := set . "helper" true }}
    {{- $helper := include "pod" . }}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        {{ $helper | indent 4 | trim }}
  submitterPodTemplate:
    {{ $helper }}
{{- template "ingress" (dict "of" . "role" "operator" "from" .Values.addons.kuberay.namespace "port" 8265) }}
{{- end }}
