description: "Runs the containers as root, with enough capabilities to install packages. The tenant needs `podSecurity: baseline`."
appliesTo: [run, service]
grant: true
permits:
  root: true
  capabilities: [CHOWN, DAC_OVERRIDE, FOWNER, SETGID, SETUID]
