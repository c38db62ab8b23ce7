{{- define "volume" }}
---
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "metadata" . }}
  {{ include "keep" . }}
spec:
  accessModes: [{{ .Values.storageClass.accessMode }}]
  resources:
    requests: {storage: {{ .spec.size }}}
  storageClassName: {{ .Values.storageClass.className }}
{{- end }}
