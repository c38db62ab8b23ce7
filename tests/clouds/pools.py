"""Autoscaled pools, and work of each shape for GKE's queued provisioning."""

QUEUED = "{provisioningClass: queued-provisioning.gke.io}"
ADDONS = "[cluster-autoscaler, lws, mpi-operator, training-operator, kuberay: {namespace: kuberay-system}]"
RAY = "type: ray-job\ncommand: [python, tune.py]\ngpus: 8"
ONE_REQUEST = {
    "gang": "gpus: 8",
    "pytorch": "launcher: pytorchjob\ngpus: 8",
    "tune": RAY,
    "wide": "type: llm-service\nmodel: /models/big\ngpus: 8",
}


def with_pool(repo, autoscale="{}", cluster="", hardware=""):
    """Adds the environment and cluster `lab`, with up to 16 nodes of 4 GPUs, all for the tenant `flex`."""
    node = "resource: nvidia.com/gpu\nnode: {gpus: 4, cpu: 48, memory: 192Gi}\nnodeLabels: {example.com/pool: flex}"
    repo.add("platform/flex.yaml", "Hardware", "flex", f"{node}\nautoscale: {autoscale}\n{hardware}")
    place = 'server: https://lab.example.com:6443\nkubernetes: "1.34"\nnodes: {flex: 16}'
    repo.add("platform/lab.yaml", "Cluster", "lab", f"{place}\n{cluster}")
    repo.add("environments/lab.yaml", "Environment", "lab", "clusters: [lab]")
    repo.tenant("flex", "quota: {lab: {flex: 64}}")
    return repo


def add_work(repo, specs):
    for name, spec in specs.items():
        repo.component("flex", name, f"env: lab\n{spec}")
    return repo
