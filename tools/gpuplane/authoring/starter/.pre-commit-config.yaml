# After `pre-commit install`, the gate judges each commit's change, with the gpuplane on your PATH.
repos:
  - repo: local
    hooks:
      - id: gpuplane-check
        name: gpuplane check
        entry: gpuplane check --base HEAD
        language: system
        pass_filenames: false
        # pre-commit leaves deleted files out of its filter, and a deletion can be refused too.
        always_run: true
