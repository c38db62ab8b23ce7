# A tenant's volumes share its storage.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: too-large
spec:
  type: volume
  env: prod
  size: 20Ti # error[storage-exceeded]: has 10Ti left
  storageClass: shared
