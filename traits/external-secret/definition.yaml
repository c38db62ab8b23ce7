description: Gives the containers values from the cluster's secret store, from under `TENANT/ENVIRONMENT/` and nowhere else.
appliesTo: [run, service]
addons: [external-secrets]
