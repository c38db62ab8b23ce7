"""Renames a tenant in the sources, as the docs say."""

from tests.support.repo import objects_in


def rename(repo, old, new, envs, *, queues=True):
    """The tenant keeps its namespaces in these environments, and with `queues` the names of its queues."""
    (repo.root / "tenants" / old).rename(repo.root / "tenants" / new)
    path = f"tenants/{new}/tenant.yaml"
    [document] = objects_in(repo.read(path))
    kept = {"namespaces": {env: f"{old}-{env}" for env in envs}}
    if queues:
        kept["queues"] = {env: {"cluster": f"{old}-{env}", "local": f"{old}-queue"} for env in envs}
    return repo.add(path, "Tenant", new, kept | document["spec"])
