name: Publish

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      environment:
        description: An environment that follows main
        type: string
        required: true
      resume:
        description: Resume publishing after a rollback paused it
        type: boolean
        default: false
      component:
        description: Publish only this component, as TENANT/COMPONENT
        type: string
        default: ""
      dry-run:
        description: Only show the plan
        type: boolean
        default: false

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  environments:
    name: find environments
    if: ${{ github.event_name == 'push' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    outputs:
      names: ${{ steps.find.outputs.names }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/install
      - name: Find the environments that follow main
        id: find
        run: |
          gpuplane history --names --format json |
            jq -r '"names=\([.environments[] | select(.promotesFrom == null) | .name])"' >> "$GITHUB_OUTPUT"

  merged:
    name: on merge
    needs: environments
    strategy:
      fail-fast: false
      matrix:
        environment: ${{ fromJSON(needs.environments.outputs.names) }}
    permissions:
      contents: write # to push, where there is no deploy key
      pull-requests: write # to open a proposal's pull request
      statuses: write # to report on a proposal
    uses: ./.github/workflows/release.yaml
    secrets:
      GPUPLANE_DEPLOY_KEY: ${{ secrets.GPUPLANE_DEPLOY_KEY }}
    with:
      command: publish
      environment: ${{ matrix.environment }}

  dispatched:
    name: on request
    if: ${{ github.event_name == 'workflow_dispatch' }}
    permissions:
      contents: write # to push, where there is no deploy key
      pull-requests: write # to open a proposal's pull request
      statuses: write # to report on a proposal
    uses: ./.github/workflows/release.yaml
    secrets:
      GPUPLANE_DEPLOY_KEY: ${{ secrets.GPUPLANE_DEPLOY_KEY }}
    with:
      command: publish
      environment: ${{ inputs.environment }}
      flag: ${{ inputs.resume && '--resume' || '' }}
      component: ${{ inputs.component }}
      dry-run: ${{ inputs.dry-run }}
