name: Verify
run-name: Verify a proposal for ${{ inputs.environment || github.base_ref }}

on: # zizmor: ignore[dangerous-triggers] the proposal is never checked out, and is read without a write token
  # Environment branches hold no workflows. This event takes its workflow from the default branch.
  pull_request_target:
    branches: [env/*]
    types: [opened, reopened, synchronize, edited]
  workflow_call:
    inputs:
      environment:
        type: string
        required: true
      commit:
        type: string
        required: true
  workflow_dispatch:
    inputs:
      environment:
        description: The environment that the proposal is for
        type: string
        required: true
      commit:
        description: The proposal's commit, all 40 digits
        type: string
        required: true

permissions: {}

defaults:
  run:
    shell: bash

env:
  TARGET: ${{ github.base_ref || format('env/{0}', inputs.environment) }}
  COMMIT: ${{ github.event.pull_request.head.sha || inputs.commit }}

jobs:
  verify:
    name: render again
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      # This fetches every branch of this repository and none of a fork, whose commits therefore fail.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/install
      - name: Verify
        run: gpuplane verify "--ref=$COMMIT" --format github -- "${TARGET#env/}"

  report:
    name: report
    needs: verify
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      statuses: write # to report on the proposal
    steps:
      # A status belongs to a commit, whatever its pull request's base, so its name includes the environment.
      - name: Set the commit's status
        env:
          GH_TOKEN: ${{ github.token }}
          STATE: ${{ needs.verify.result == 'success' && 'success' || 'failure' }}
        run: |
          [[ $COMMIT =~ ^[0-9a-f]{40}$ ]] || { echo "::error::Give all 40 digits of the commit."; exit 2; }
          gh api "repos/$GITHUB_REPOSITORY/statuses/$COMMIT" --method POST --silent \
            --raw-field "state=$STATE" \
            --raw-field "context=verify $TARGET" \
            --raw-field "target_url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
