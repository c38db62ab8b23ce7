paths:
  .github/workflows/release.yaml:
    ignore:
      # GitHub has this key, and actionlint 1.7.12 does not know it.
      - unexpected key "queue" for "concurrency" section
