name: Promote
run-name: Promote to ${{ inputs.environment }}

on:
  workflow_dispatch:
    inputs:
      environment:
        description: The environment to promote to
        type: string
        required: true
      tenant:
        description: Promote only this tenant's components
        type: string
        default: ""
      platform:
        description: Promote only the platform, and no components
        type: boolean
        default: false
      component:
        description: Promote only this component, as TENANT/COMPONENT
        type: string
        default: ""
      dry-run:
        description: Only show the plan
        type: boolean
        default: false

permissions: {}

jobs:
  promote:
    name: on request
    permissions:
      contents: write # to push, where there is no deploy key
      pull-requests: write # to open a proposal's pull request
      statuses: write # to report on a proposal
    uses: ./.github/workflows/release.yaml
    secrets:
      GPUPLANE_DEPLOY_KEY: ${{ secrets.GPUPLANE_DEPLOY_KEY }}
    with:
      command: promote
      environment: ${{ inputs.environment }}
      tenant: ${{ inputs.tenant }}
      flag: ${{ inputs.platform && '--platform' || '' }}
      component: ${{ inputs.component }}
      dry-run: ${{ inputs.dry-run }}
