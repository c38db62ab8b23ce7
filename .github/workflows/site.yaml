name: Site

on: # zizmor: ignore[dangerous-triggers] only main is checked out, and nothing is taken from the run before
  workflow_run:
    workflows: [Publish, Promote, Roll back]
    branches: [main]
    types: [completed]
  # Waivers expire, and the merge of a proposal starts no workflow.
  schedule:
    - cron: "17 0 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: site

defaults:
  run:
    shell: bash

jobs:
  audience:
    name: check who could read it
    if: ${{ vars.GPUPLANE_PAGES != '' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      pages: read # to see whether Pages is on, and for whom
    outputs:
      publish: ${{ steps.pages.outputs.publish }}
    steps:
      # A private repository's Pages site is open to everyone, unless the plan has access control and it is on.
      - name: Compare the Pages settings with GPUPLANE_PAGES
        id: pages
        env:
          GH_TOKEN: ${{ github.token }}
          AUDIENCE: ${{ vars.GPUPLANE_PAGES }}
        run: |
          if [[ $AUDIENCE != private && $AUDIENCE != public ]]; then
            echo "::error::Set the variable GPUPLANE_PAGES to private or public, or delete it."
            exit 2
          elif ! pages=$(gh api "repos/$GITHUB_REPOSITORY/pages") || [[ $(jq -r .build_type <<< "$pages") != workflow ]]; then
            echo "::warning::Nothing is published. Under Settings, Pages, choose GitHub Actions as the source."
          elif [[ $AUDIENCE == private && $(jq .public <<< "$pages") != false ]]; then
            echo "::error::Nothing is published: GPUPLANE_PAGES is private, and anyone could read this Pages site."
            exit 1
          else
            echo "publish=true" >> "$GITHUB_OUTPUT"
          fi

  build:
    name: build
    needs: audience
    if: ${{ needs.audience.outputs.publish == 'true' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: main
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/install
      - name: Build
        run: gpuplane site --out "$RUNNER_TEMP/site"
      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          path: ${{ runner.temp }}/site

  deploy:
    name: deploy
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      pages: write # to deploy
      id-token: write # to show Pages which workflow deploys
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
        id: deploy
