"""The evaluators that gpuplane drives: CUE, Jsonnet and OPA."""
