description: Gives a run a folder that outlives its pods, in `CHECKPOINT_DIR`, with time to write to it and retries to resume from it.
appliesTo: [training-job, sweep, ray-job, scheduled-job]
scheduling: [gracePeriod, retries]
folderParameter: folder
