name: Check

on:
  pull_request:
    branches: [main]
  merge_group:
    branches: [main]

permissions: {}

concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  gate:
    name: gate
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    outputs:
      plan: ${{ steps.plan.outputs.base64 }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/install
      - name: Check
        run: gpuplane check --base origin/main --format github
      - name: Plan
        id: plan
        if: ${{ !cancelled() }}
        run: |
          code=0
          gpuplane plan --base origin/main --format markdown > "$RUNNER_TEMP/plan.md" || code=$?
          cat "$RUNNER_TEMP/plan.md" >> "$GITHUB_STEP_SUMMARY"
          echo "base64=$(base64 < "$RUNNER_TEMP/plan.md" | tr -d '\n')" >> "$GITHUB_OUTPUT"
          exit "$code"

  # A job of its own, so that the token that can write never meets the pull request's files.
  comment:
    name: comment
    needs: gate
    # A fork's token cannot comment.
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      pull-requests: write # to comment
    steps:
      - name: Post or update the plan comment
        env:
          GH_TOKEN: ${{ github.token }}
          MARKER: <!-- gpuplane plan -->
          NUMBER: ${{ github.event.pull_request.number }}
          PLAN: ${{ needs.gate.outputs.plan }}
        run: |
          body=$RUNNER_TEMP/comment.md
          if [ -n "$PLAN" ]; then
            base64 --decode <<< "$PLAN" > "$body"
          else
            printf '%s\nNo plan could be made of the latest commit. The log of the gate job says why.\n' "$MARKER" > "$body"
          fi
          issues=repos/$GITHUB_REPOSITORY/issues
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id'
          id=$(gh api "$issues/$NUMBER/comments" --paginate --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api "$issues/comments/$id" --method PATCH --field "body=@$body" --silent
          else
            gh api "$issues/$NUMBER/comments" --method POST --field "body=@$body" --silent
          fi
