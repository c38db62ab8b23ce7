- id: gpuplane-check
  name: gpuplane check
  description: Runs the gate, and fails on what the commit brings.
  entry: gpuplane check --base HEAD
  language: python
  pass_filenames: false
  # pre-commit leaves deleted files out of its filter, and a deletion can be refused too.
  always_run: true
