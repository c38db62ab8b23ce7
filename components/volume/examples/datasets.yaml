# Other components mount it with `volumes: {datasets: /data}`.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: datasets
spec:
  type: volume
  env: prod
  size: 2Ti
  storageClass: shared
