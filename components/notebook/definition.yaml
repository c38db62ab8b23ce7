description: JupyterLab on one node, reached by port-forward with a token. It ends itself when idle, and so frees its GPUs.
lifecycle: run
