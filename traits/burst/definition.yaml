description: Lets a run be larger than the tenant's guarantee. It waits for idle GPUs, and is preempted when their owner wants them.
appliesTo: [run]
grant: true
permits:
  borrow: true
onlySchedules: true
