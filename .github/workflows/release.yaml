# What Publish, Promote and Roll back share: one command on one environment's branch.
name: Release

on:
  workflow_call:
    inputs:
      command:
        description: publish, promote or rollback
        type: string
        required: true
      environment:
        type: string
        required: true
      tenant:
        type: string
        default: ""
      component:
        type: string
        default: ""
      flag:
        description: An extra flag to pass to the command
        type: string
        default: ""
      dry-run:
        type: boolean
        default: false
    secrets:
      # Its value is in the environment `release`, which reaches a called workflow only for a secret
      # that the caller passes.
      GPUPLANE_DEPLOY_KEY:
        required: false

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  release:
    name: ${{ inputs.command }} ${{ inputs.environment }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    environment: release
    concurrency:
      group: release-${{ inputs.environment }}
      # By default only the newest job waits, so a merge would cancel a waiting rollback.
      queue: max
    permissions:
      contents: write # to push, where there is no deploy key
      pull-requests: write # to open a proposal's pull request
    outputs:
      status: ${{ steps.release.outputs.status }}
      commit: ${{ steps.release.outputs.commit }}
    env:
      COMMAND: ${{ inputs.command }}
      ENVIRONMENT: ${{ inputs.environment }}
      TENANT: ${{ inputs.tenant }}
      COMPONENT: ${{ inputs.component }}
      FLAG: ${{ inputs.flag }}
    steps:
      # The tip of main and not the event's commit, so that a late or repeated job has the newest sources.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          fetch-depth: 0
          ssh-key: ${{ secrets.GPUPLANE_DEPLOY_KEY }}
          persist-credentials: ${{ !inputs.dry-run }}
      - uses: ./.github/actions/install
      - name: Plan
        # One tenant's refusal fails the command, and must not hold back the others.
        continue-on-error: ${{ !inputs.dry-run }}
        run: |
          gpuplane "$COMMAND" ${TENANT:+"--tenant=$TENANT"} ${FLAG:+"$FLAG"} --dry-run --format markdown \
            -- "$ENVIRONMENT" ${COMPONENT:+"$COMPONENT"} | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Release
        id: release
        if: ${{ !inputs.dry-run }}
        run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR_ID+$GITHUB_ACTOR@users.noreply.github.com"
          code=0
          gpuplane "$COMMAND" ${TENANT:+"--tenant=$TENANT"} ${FLAG:+"$FLAG"} --push --format json \
            -- "$ENVIRONMENT" ${COMPONENT:+"$COMPONENT"} | tee "$RUNNER_TEMP/outcome.json" || code=$?
          jq -r '"status=\(.status)", "title=\(.title)", "branch=\(.branch // "")", "commit=\(.commit // "")"' \
            "$RUNNER_TEMP/outcome.json" >> "$GITHUB_OUTPUT"
          jq -r '"\(.title // "Release"): **\(.status)**. \(.error // .commit // "")"' \
            "$RUNNER_TEMP/outcome.json" >> "$GITHUB_STEP_SUMMARY"
          exit "$code"
      - name: Open or update the proposal's pull request
        if: ${{ !cancelled() && steps.release.outputs.status == 'proposed' }}
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          BRANCH: ${{ steps.release.outputs.branch }}
          TITLE: ${{ steps.release.outputs.title }}
        # Planned again, because the push fetched and may have proposed more than the first plan saw.
        run: |
          body=$RUNNER_TEMP/plan.md
          gpuplane "$COMMAND" ${TENANT:+"--tenant=$TENANT"} ${FLAG:+"$FLAG"} --dry-run --format markdown \
            -- "$ENVIRONMENT" ${COMPONENT:+"$COMPONENT"} > "$body" || [ $? = 1 ]
          number=$(gh pr list --base "env/$ENVIRONMENT" --head "$BRANCH" --json number,isCrossRepository \
            --jq '.[] | select(.isCrossRepository | not) | .number')
          if [ -n "$number" ]; then
            gh pr edit "$number" --title "$TITLE" --body-file "$body"
          else
            gh pr create --base "env/$ENVIRONMENT" --head "$BRANCH" --title "$TITLE" --body-file "$body"
          fi | tee -a "$GITHUB_STEP_SUMMARY"

  # A pull request that GITHUB_TOKEN opens starts no workflow by itself.
  verify:
    name: verify
    needs: release
    if: ${{ !cancelled() && needs.release.outputs.status == 'proposed' }}
    permissions:
      contents: read
      statuses: write # to report on the proposal
    uses: ./.github/workflows/verify.yaml
    with:
      environment: ${{ inputs.environment }}
      commit: ${{ needs.release.outputs.commit }}
