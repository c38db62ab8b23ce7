description: Keeps the pods that work together on one node, or in one rack or block, where the network between them is fastest.
appliesTo: [run, service]
onlySchedules: true
