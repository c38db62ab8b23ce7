# Isolation is the platform's.
apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: open-network
spec:
  type: manifest
  env: prod
  reason: To reach the internet.
  objects:
    - apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy # error[unknown-kind]
      metadata: {name: open}
      spec: {podSelector: {}, egress: [{}]}
