description: Lets the pods run on spot nodes, which can be taken away at any moment.
appliesTo: [run, service]
grant: true
permits:
  tolerations:
    - {key: node.gpu/spot, operator: Exists, effect: NoSchedule}
onlySchedules: true
