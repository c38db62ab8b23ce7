"""Collects the files that the guard's OPA loads: the repository's policies, their context, and the guard's own."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from gpuplane.compile.devices import annotate_for_hardware
from gpuplane.compile.packing import ANY_SKEW, prefer_used_nodes
from gpuplane.compile.placement import default_hardware, share_without_gpus, suitable_hardware
from gpuplane.compile.stamp import stamp_pod
from gpuplane.model import flavors, submitted
from gpuplane.model.hardware import variable_entry
from gpuplane.model.platform import Cluster, Environment, Hardware, Platform, Tenant
from gpuplane.model.quantities import DISK, UNIT, Resources
from gpuplane.model.values import Json

_OWN = ("authz", "changes", "defaults", "review", "sizes")
_SETTINGS = "gpuplane_guard_settings"
_TENANTS_IN_A_FILE = 200


@dataclass(frozen=True)
class Rules:
    """What the gate checks objects with."""

    policies: Mapping[str, str]
    """The text of each module, by its path."""
    ids: Mapping[str, str]
    """The id of each rule of package main, by its name there."""
    context: Json
    """`data.gpuplane`, with expired waivers too. The guard has a clock, and its files must not depend on the date."""


def guard_files(
    env: Environment, cluster: Cluster, platform: Platform, tenants: Sequence[Tenant], rules: Rules
) -> dict[str, str]:
    """Returns the text of each file by a name that a ConfigMap can have. `tenants` are those with `submit`."""
    own = {
        f"guard.{name}.rego": files(__package__).joinpath(f"{name}.rego").read_text("utf-8") for name in _OWN
    }
    policies = {
        f"policy-{index:03}.rego": text for index, (_, text) in enumerate(sorted(rules.policies.items()))
    }
    settings = {
        "rules": rules.ids,
        "namePrefix": submitted.NAME_PREFIX,
        "plainPrefix": submitted.PLAIN_PREFIX,
        "anySkew": ANY_SKEW,
        "keptSeconds": submitted.KEPT_SECONDS,
        "mostRunKib": submitted.MOST_RUN_KIB,
        "mostPartKib": submitted.MOST_PART_KIB,
        "hardware": {
            name: _hardware(platform.hardware[name], env, cluster, platform) for name in cluster.nodes
        },
    }
    by_tenant = {key: rules.context[key] for key in ("tenants", "namespaces", "clusterQueues")}
    shared = {"gpuplane": rules.context | {key: {} for key in by_tenant}, _SETTINGS: settings}
    tables = [("gpuplane", key, table) for key, table in by_tenant.items()]
    tables.append(
        (_SETTINGS, "tenants", {item.name: _tenant(item, env, cluster, platform) for item in tenants})
    )
    data = {
        f"{root}.{key}-{index}.json": text
        for root, key, table in tables
        for index, text in enumerate(_in_pieces(root, key, table))
    }
    return own | policies | {"context.json": json.dumps(shared, indent=1, sort_keys=True) + "\n"} | data


def _in_pieces(root: str, key: str, table: Json) -> Iterator[str]:
    """Yields files that OPA merges into one table. Each entry has a line, so that a release's diff can be read."""
    lines = [
        f"{json.dumps(name)}: {json.dumps(table[name], separators=(',', ':'))}" for name in sorted(table)
    ]
    for start in range(0, len(lines), _TENANTS_IN_A_FILE):
        entries = ",\n".join(lines[start : start + _TENANTS_IN_A_FILE])
        yield f'{{"{root}": {{"{key}": {{\n{entries}\n}}}}}}\n'


def _hardware(hardware: Hardware, env: Environment, cluster: Cluster, platform: Platform) -> Json:
    """Returns what the compiler gives an empty pod on this hardware, and the sizes for one that names none."""
    container: Json = {}
    template: Json = {"spec": {"containers": [container]}}
    annotate_for_hardware(template, hardware, env, is_batch=True)
    if hardware.is_packed and not hardware.topology:
        prefer_used_nodes(template["spec"], 1)
    stamp_pod(template["spec"], hardware, cluster, flavors.terms_for(hardware, cluster, platform))
    del template["spec"]["containers"]
    layers, runtime = list(filter(None, (cluster.pods, hardware.pods))), cluster.runtime_of(hardware)
    variables = {name: value for layer in layers for name, value in layer.variables.items()}
    declared = {
        field: {key: value for layer in layers for key, value in getattr(layer, field).items()}
        for field in ("labels", "annotations")
    }
    return {
        "template": template,
        "container": container,
        "declared": {field: values for field, values in declared.items() if values},
        "variables": [variable_entry(name, variables[name]) for name in sorted(variables)],
        "node": hardware.node,
        "overhead": runtime.overhead if runtime else {},
        "perGpu": _sizes(hardware.share(UNIT)),
        "withoutGpus": _sizes(share_without_gpus(hardware)),
    }


def _sizes(share: Resources) -> Resources:
    return {name: share[name] for name in ("cpu", "memory", DISK) if share.get(name)}


def _tenant(tenant: Tenant, env: Environment, cluster: Cluster, platform: Platform) -> Json:
    """Returns a tenant's guarantees in one cluster, and its default hardware for each GPU resource and for none."""
    quotas, own = tenant.quota[env.name], platform.queue_hardware(tenant, env, cluster)
    choices = {"none": suitable_hardware(own, with_gpus=False, is_batch=True)}
    for resource in filter(None, (hardware.resource for hardware in own)):
        choices[resource] = [hardware for hardware in own if hardware.resource == resource]
    chosen = {key: default_hardware(fitting, quotas) for key, fitting in choices.items()}
    return {
        "defaults": {key: hardware.name for key, hardware in chosen.items() if hardware},
        "guarantee": {hardware.name: quotas[hardware.name].guarantee for hardware in own},
    }
