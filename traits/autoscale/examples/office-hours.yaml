# Awake on weekdays, with more replicas as requests wait, and none once it is idle at night.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: assistant
spec:
  type: llm-service
  env: prod
  model: Qwen/Qwen3-8B
  gpus: 1
  envVars: {HF_ENDPOINT: http://hub-mirror}
  traits:
    - metrics
    - autoscale:
        min: 0
        max: 4
        gpuUse: 80
        queueDepth: {target: 5}
        awake: {from: 0 8 * * 1-5, until: 0 19 * * 1-5, timeZone: Europe/Paris}
