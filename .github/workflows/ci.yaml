name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    name: Test on Python ${{ matrix.python }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ matrix.python }}
      # The cluster tests need Kueue's CRDs, which are not kept in this repository.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: kubernetes-sigs/kueue
          ref: v0.19.2
          sparse-checkout: config/components/crd/bases
          path: kueue
          persist-credentials: false
      - name: Lay out the test data
        run: |
          mkdir -p "$RUNNER_TEMP/data/crds"
          mv kueue/config/components/crd/bases "$RUNNER_TEMP/data/crds/kueue"
          rm -rf kueue
      - name: Test
        run: .ci/run
        env:
          GPUPLANE_TEST_DATA: ${{ runner.temp }}/data
