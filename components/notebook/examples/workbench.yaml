# Frees its GPU after half an hour of idleness. Its token is in its log.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: workbench
spec:
  type: notebook
  env: prod
  image: quay.io/jupyter/pytorch-notebook:cuda12-2026-06-01
  gpus: 1
  idleTimeout: 30m
  timeLimit: 8h
