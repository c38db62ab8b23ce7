description: JupyterLab on one node, reached by port-forward with a token. It ends itself when idle, and so frees its GPUs.
lifecycle: run
reach:
  - label: connect
    text: <kubectl> port-forward <pod> <arg --ServerApp.port>
  - label: then open
    text: http://localhost:<arg --ServerApp.port>
  - label: token
    text: <kubectl> get secret <secret JUPYTER_TOKEN> -o go-template='{{index .data "<key JUPYTER_TOKEN>" | base64decode}}'
  - label: token
    text: <kubectl> logs <pod> | grep -m1 -o 'token=[0-9a-f]*'
