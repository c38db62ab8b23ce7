description: Runs a second image beside the service, with a share of its traffic. Its replicas count against the guarantee.
appliesTo: [inference-service, llm-service, kserve-model]
after: [autoscale, expose]
grant: false
permits:
  moreReplicas: true
