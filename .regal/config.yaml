# The oldest opa that gpuplane accepts.
capabilities:
  from:
    engine: opa
    version: v1.10.0

rules:
  idiomatic:
    # A rule is one file and its test; a folder for each would hold nothing more.
    directory-package-mismatch:
      level: ignore
  imports:
    # The context comes from policy-data.json. `gpuplane check` verifies references to it.
    unresolved-reference:
      level: error
      except-paths: ["data.gpuplane", "data.gpuplane.**"]
  performance:
    with-outside-test-context:
      level: error
      ignore:
        files: ["*_test.rego"]
  style:
    # Test helpers exist to apply the fixtures.
    external-reference:
      level: error
      ignore:
        files: ["*_test.rego"]

features:
  remote:
    check-version: false
