description: Runs an image to its end, on one node or on several that are admitted together.
lifecycle: run
spansNodes: true
scheduling: [attempt, priority, timeLimit, retries, gracePeriod, hardware, gpuMemory, cpu, memory, disk]
