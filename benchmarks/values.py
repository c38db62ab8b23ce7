"""A fleet as values for the Helm chart, in files that can be rendered side by side."""

from pathlib import Path

import yaml

from benchmarks.components import traits_of
from benchmarks.fleet import ADDONS, PLATFORM, SPARE, STORAGE_CLASSES, Fleet
from benchmarks.tenants import ENVIRONMENTS, HARDWARE, Tenant
from gpuplane.engines.parallel import cores
from gpuplane.model.values import Json

# With fewer tenants than this, another start of helm and conftest costs more than it saves.
_SMALLEST_SHARD = 20


def write_values(fleet: Fleet, folder: Path) -> None:
    """Writes ENV.N.yaml: for each environment, up to one file for each core."""
    folder.mkdir(parents=True)
    cost_centers = {tenant.name: tenant.spec["costCenter"] for tenant in fleet.tenants}
    for env in ENVIRONMENTS:
        tenants = [tenant for tenant in fleet.tenants if env in tenant.spec["quota"]]
        shards = max(1, min(cores(), len(tenants) // _SMALLEST_SHARD))
        for shard in range(shards):
            values = {
                "environment": env,
                "shared": shard == 0,
                "spare": {name: {"gpus": gpus} for name, gpus in SPARE.items()},
                "repository": PLATFORM["repository"],
                "priorities": PLATFORM["priorities"],
                "addons": ADDONS,
                "egress": PLATFORM["egress"],
                "storageClass": STORAGE_CLASSES["shared"],
                "hardware": {name: _hardware(spec) for name, spec in HARDWARE.items()},
                "tenants": {
                    tenant.name: _tenant(tenant, env, cost_centers) for tenant in tenants[shard::shards]
                },
            }
            (folder / f"{env}.{shard}.yaml").write_text(yaml.dump(values, Dumper=yaml.CSafeDumper), "utf-8")


def _tenant(tenant: Tenant, env: str, cost_centers: dict[str, str]) -> Json:
    """Traits become a map, and name a caller's cost center, because the caller may be in another file."""
    components = tenant.components_in(env)
    for spec in components.values():
        spec["traits"] = traits = traits_of(spec)
        if callers := traits.get("allow-from"):
            traits["allow-from"] = {name: {"costCenter": cost_centers[name]} for name in callers["tenants"]}
    return tenant.spec | {"quota": tenant.spec["quota"][env], "components": components}


def _hardware(spec: Json) -> Json:
    """Helm has no arithmetic on quantities, so it is given one GPU's share as numbers."""
    node = spec["node"]
    if "gpus" not in node:
        return spec
    gibibytes = int(node["memory"].removesuffix("Gi"))
    return spec | {"perGpu": {"cpu": node["cpu"] // node["gpus"], "memoryGi": gibibytes // node["gpus"]}}
