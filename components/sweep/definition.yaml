description: Runs a command once for each combination of a grid of values, a few trials at a time. `gpus` is for one trial.
lifecycle: run
scheduling: [attempt, priority, timeLimit, retries, gracePeriod, hardware, gpuMemory, cpu, memory, disk, parallel, trials]
