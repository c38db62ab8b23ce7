description: Runs a command once for each combination of a grid of values, a few trials at a time. `gpus` is for one trial.
lifecycle: run
