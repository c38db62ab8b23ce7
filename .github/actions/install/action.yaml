name: Install gpuplane
description: Puts gpuplane on PATH. No workflow knows where it comes from.

# Nothing is cached: a job that reads a pull request could write the cache from which a job that
# publishes would take its programs. gpuplane installs cue and opa itself, in seconds.
runs:
  using: composite
  steps:
    - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.13"
    # pip's isolated builds ignore --constraint, so the build backend is installed first.
    - name: Install what .github/requirements.txt names
      shell: bash
      run: |
        python -m pip install --quiet --constraint constraints.txt hatchling
        python -m pip install --quiet --constraint constraints.txt --no-build-isolation \
          --requirement .github/requirements.txt
