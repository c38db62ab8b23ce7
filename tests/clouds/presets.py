"""A repository from `init --distribution`, with a service and a volume beside its sample run."""

from tests.support.repo import Repo


def started(root, distribution):
    repo = Repo(root)
    assert repo.run("init", "--distribution", distribution, "--registry", "ghcr.io/acme").code == 0
    mounts = ""
    if distribution != "openshift":
        repo.set("tenants/example/tenant.yaml", "example", storage="1Ti")
        repo.component("example", "data", "type: volume\nenv: dev\nsize: 10Gi\nstorageClass: disk")
        mounts = "\nvolumes: {data: /data}"
    repo.component("example", "chat", f"type: inference-service\nenv: dev\ngpus: 1{mounts}")
    return repo
