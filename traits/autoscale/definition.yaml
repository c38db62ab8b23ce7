description: Scales a service with KEDA on GPU use, queue depth, latency or a schedule, in place of `scaleOn`.
appliesTo: [inference-service, llm-service, kserve-model]
after: [metrics]
addons: [keda]
