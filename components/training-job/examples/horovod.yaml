# mpirun starts a rank for each GPU. The image has Open MPI and OpenSSH.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: horovod
spec:
  type: training-job
  env: prod
  image: ghcr.io/acme/horovod:v3
  gpus: 16
  launcher: mpijob
  command: [mpirun, python, train.py]
