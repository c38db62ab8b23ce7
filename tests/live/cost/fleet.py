"""A small platform. Its cluster `main` has whole GPUs, MIG and time-slices; `edge` has DRA."""

from tests.support.repo import Repo, document

PLATFORM = "platform/fleet.yaml"
ADDON = {
    "namespace": "monitoring",
    "labels": {"release": "kube-prometheus"},
    "externalLabels": {"site": "main"},
}


def hardware(name, **spec):
    node = {"node": {"gpus": 8, "cpu": 112, "memory": "896Gi"}, "nodeLabels": {"example.com/pool": name}}
    return document("Hardware", name, {"resource": "nvidia.com/gpu"} | node | spec)


def cluster(name, nodes, *addons):
    spec = {
        "server": f"https://{name}.example.com",
        "kubernetes": "1.34",
        "nodes": nodes,
        "addons": list(addons),
    }
    return document("Cluster", name, spec)


def fleet(root):
    repo = Repo.lab(root)
    settings = repo.read("platform/platform.yaml").partition("---")[0]
    for path in [*root.glob("platform/*.yaml"), *root.glob("environments/*")]:
        path.unlink()
    documents = [
        settings,
        hardware("h100", pricePerHour=4),
        hardware("spot", pricePerHour=1),
        hardware(
            "a100", model="a100-80gb", pricePerHour=2.8, slices={"small": {"mig": "1g.10gb", "perGpu": 7}}
        ),
        hardware("l4", slices={"shared": {"timeSlicing": 4}}),
        hardware("b200", resource="example.com/claimed-gpu", deviceClass="gpu.nvidia.com", pricePerHour=6),
        cluster(
            "main", {"h100": 4, "spot": 1, "a100": 1, "l4": 1}, "gpu-operator", {"prometheus-operator": ADDON}
        ),
        cluster(
            "edge", {"b200": 1}, "dra", {"prometheus-operator": ADDON | {"externalLabels": {"site": "edge"}}}
        ),
    ]
    repo.write(PLATFORM, "---\n".join(documents))
    repo.add("environments/dev.yaml", "Environment", "dev", "clusters: [main]")
    repo.add("environments/prod.yaml", "Environment", "prod", "clusters: [main, edge]\npromotesFrom: dev")
    quota = {"prod": {"h100": 8, "small": 7, "b200": 4}, "dev": {"h100": 2}}
    repo.set("tenants/team/tenant.yaml", "team", quota=quota)
    repo.tenant("old", "namespaces: {prod: legacy}\nquota: {prod: {h100: 2}}")
    repo.tenant("paused", "state: held\nquota: {dev: {h100: 2}}")
    repo.tenant("renamed", "state: held\nqueues: {dev: {cluster: first-dev}}\nquota: {dev: {h100: 0}}")
    return repo
