{{- define "volume" }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .name }}
  {{ template "metadata" . }}
  {{ template "keep" }}
spec:
  accessModes: [{{ .Values.storageClass.accessMode }}]
  resources:
    requests: {storage: {{ .spec.size }}}
  storageClassName: {{ .Values.storageClass.className }}
{{- end }}
