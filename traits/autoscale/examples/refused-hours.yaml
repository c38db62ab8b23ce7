apiVersion: gpuplane.dev/v1
kind: Component
metadata: {name: office}
spec:
  type: inference-service
  env: prod
  image: ghcr.io/acme/office:v1
  gpus: 1
  traits:
    - autoscale:
        min: 0
        max: 2
        awake:
          from: 0 8 * * 1-5
          until: 0 25 * * 1-5  # error[schema]: hour is from 0 to 23
          timeZone: Europe/Pariss  # error[schema]: Europe/Paris
