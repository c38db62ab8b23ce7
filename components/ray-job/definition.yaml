description: Runs a command on a Ray cluster of its own, with a head and GPU workers, which is removed when the command ends.
lifecycle: run
spansNodes: true
addons: [kuberay]
# In every submission mode, the operator asks the head's dashboard whether the job has ended.
permits:
  ingress: {addons: [kuberay]}
grant: false
scheduling: [attempt, priority, timeLimit, retries, gracePeriod, hardware, gpuMemory, cpu, memory, disk, head]
