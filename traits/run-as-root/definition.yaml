description: "Runs the containers as root, with enough capabilities to install packages. The tenant needs `podSecurity: baseline`. On OpenShift an administrator must also allow it in a SecurityContextConstraints, and the Cluster must list the add-on `anyuid`."
appliesTo: [run, service]
grant: true
permits:
  root: true
  capabilities: [CHOWN, DAC_OVERRIDE, FOWNER, SETGID, SETUID]
