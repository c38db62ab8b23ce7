{{- $env := .Values.environment }}
{{- $keep := include "keep" . }}
{{- range $name, $tenant := .Values.tenants }}
{{- $namespace := printf "%s-%s" $name $env }}
{{- $labels := include "tenantLabels" (dict "env" $env "name" $name "tenant" $tenant) }}
{{- $inside := printf "namespace: %s\n  labels: {%s}" $namespace $labels }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
  {{ $keep }}
  labels: { {{- $labels }}, pod-security.kubernetes.io/enforce: {{ $tenant.podSecurity }}, pod-security.kubernetes.io/warn: {{ $tenant.podSecurity }}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default-deny
  {{ $keep }}
  {{ $inside }}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: allow
  {{ $inside }}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {}}]
  egress:
    - to: [{podSelector: {}}]
    - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}]
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- range $tenant.egress }}
    {{- $target := index $.Values.egress . }}
    - to:
        {{- range $target.cidrs }}
        - ipBlock: {cidr: {{ . }}}
        {{- else }}
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ $target.namespace }}}}
        {{- end }}
      ports:
        {{- range $target.ports }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
    {{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: workload
  {{ $inside }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: member
  {{ $inside }}
rules:
  - apiGroups: [""]
    resources: [configmaps, events, namespaces, persistentvolumeclaims, pods, pods/log, resourcequotas, serviceaccounts, services]
    verbs: [get, list, watch]
  - {apiGroups: [apps], resources: [deployments, replicasets], verbs: [get, list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [get, list, watch]}
  - {apiGroups: [external-secrets.io], resources: [externalsecrets], verbs: [get, list, watch]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [get, list, watch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch]}
  - {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, list, watch]}
  - {apiGroups: [kubeflow.org], resources: [mpijobs, pytorchjobs], verbs: [get, list, watch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues, workloads], verbs: [get, list, watch]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get, list, watch]}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [monitoring.coreos.com], resources: [podmonitors], verbs: [get, list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
  - {apiGroups: [ray.io], resources: [rayjobs], verbs: [get, list, watch]}
  - {apiGroups: [serving.kserve.io], resources: [inferenceservices], verbs: [get, list, watch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainingruntimes, trainjobs], verbs: [get, list, watch]}
  - {apiGroups: [visibility.kueue.x-k8s.io], resources: [localqueues/pendingworkloads], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  - {apiGroups: [batch], resources: [jobs], verbs: [delete]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [delete]}
  - {apiGroups: [kubeflow.org], resources: [mpijobs, pytorchjobs], verbs: [delete]}
  - {apiGroups: [ray.io], resources: [rayjobs], verbs: [delete]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [delete]}
  - {apiGroups: [""], resources: [pods/exec, pods/portforward], verbs: [create, get]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: member
  {{ $inside }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: member}
subjects:
  {{- range $tenant.groups }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}
  {{- end }}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: limits
  {{ $inside }}
spec:
  hard:
    count/secrets: 1k
    requests.storage: {{ $tenant.storage }}
    services.loadbalancers: "0"
    services.nodeports: "0"
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: {{ $namespace }}
  labels: { {{- $labels }}}
spec:
  cohortName: gpuplane.{{ $env }}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: {{ $namespace }}}
  preemption:
    borrowWithinCohort: {policy: Never}
    reclaimWithinCohort: Any
    withinClusterQueue: LowerPriority
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  {{ template "resourceGroups" (dict "Values" $.Values "quotas" $tenant.quota) }}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: {{ $name }}-queue
  {{ $inside }}
spec:
  clusterQueue: {{ $namespace }}
{{- end }}
