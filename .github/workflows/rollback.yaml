name: Roll back
run-name: Roll back ${{ inputs.environment }}

on:
  workflow_dispatch:
    inputs:
      environment:
        description: The environment to roll back
        type: string
        required: true
      tenant:
        description: Roll back only this tenant's components
        type: string
        default: ""
      component:
        description: Roll back only this service, as TENANT/COMPONENT
        type: string
        default: ""
      dry-run:
        description: Only show the plan
        type: boolean
        default: false

permissions: {}

jobs:
  rollback:
    name: on request
    permissions:
      contents: write # to push, where there is no deploy key
      pull-requests: write # to open a proposal's pull request
      statuses: write # to report on a proposal
    uses: ./.github/workflows/release.yaml
    secrets:
      GPUPLANE_DEPLOY_KEY: ${{ secrets.GPUPLANE_DEPLOY_KEY }}
    with:
      command: rollback
      environment: ${{ inputs.environment }}
      tenant: ${{ inputs.tenant }}
      component: ${{ inputs.component }}
      dry-run: ${{ inputs.dry-run }}
