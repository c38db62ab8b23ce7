"""Deciding each component's cluster, hardware, pod count and budget."""

from collections.abc import Iterator, Mapping

from gpuplane.model import rules
from gpuplane.model.components import Component, Contracted, Placed, Placement
from gpuplane.model.findings import Finding, Origin, listing, suggestion
from gpuplane.model.platform import Cluster, Environment, Hardware, Platform, Settings, Tenant
from gpuplane.model.quantities import UNIT, Resources, parse, readable, times
from gpuplane.model.rules import RuleId
from gpuplane.model.values import describe

_FIELDS_READ = {
    "gpus": (int, "a whole number from 0 up"),
    "nodes": (int, "a whole number from 0 up"),
    "volumes": (dict, "a map"),
    **dict.fromkeys(("hardware", "gpuMemory", "priority", "cluster", "storageClass"), (str, "text")),
}


class PlacementError(Exception):
    def __init__(self, rule: RuleId, message: str, origin: Origin, help: str = "") -> None:
        self.details = (rule, message, origin, help)


def place(
    item: Contracted, tenant: Tenant, env: Environment, platform: Platform, settings: Settings
) -> tuple[Placed | None, list[Finding]]:
    """A type runs pods if its contract has `gpus`."""
    component = item.component
    if findings := list(_misread_fields(item)):
        return None, findings
    priority = item.parameters.get("priority", item.type.default_priority(settings))
    if priority not in settings.priorities:
        help = suggestion(priority, settings.priorities, "the priorities are")
        message = f"there is no priority {priority}"
        findings.append(component.finding(rules.UNKNOWN_PRIORITY, message, component.at("priority"), help))
    try:
        if not tenant.quota.get(env.name):
            help = f"ask for some in {tenant.origin.file}"
            raise PlacementError(
                rules.NO_QUOTA, f"{tenant.name} has no quota in {env.name}", component.at("env"), help
            )
        placement = None
        if "gpus" in item.parameters:
            choose = _with_memory if "gpuMemory" in item.parameters else _hardware
            hardware = choose(item, tenant, env, platform.hardware)
            findings += _missing_traits(item, hardware)
            cluster = env.cluster_of(hardware.name)
            pods = _pod_count(item, hardware)
            placement = Placement(hardware, pods, _budget(item, hardware, pods), priority)
        else:
            cluster = _cluster(item, tenant, env)
    except PlacementError as error:
        return None, [*findings, component.finding(*error.details)]
    findings += _missing_addons(item, cluster)
    return None if findings else Placed(item, tenant, env, cluster, placement), findings


def _misread_fields(item: Contracted) -> Iterator[Finding]:
    """These names mean the same in every type, whatever its own contract would let through."""
    for field, (wanted, words) in _FIELDS_READ.items():
        value = item.parameters.get(field, wanted())
        if type(value) is not wanted or (type(value) is int and value < 0):
            message = f"{field} must be {words}, not {describe(value)}"
            help = f"gpuplane itself reads this field, and {item.type.folder}/schema.cue must hold it to that"
            yield item.component.finding(rules.INVALID_VALUE, message, item.component.at(field), help)


def _hardware(item: Contracted, tenant: Tenant, env: Environment, known: Mapping[str, Hardware]) -> Hardware:
    component, gpus, quotas = item.component, item.parameters["gpus"], tenant.quota[env.name]
    fitting = [name for name in quotas if bool(known[name].gpus) == bool(gpus)]
    has = f"in {env.name} it has {listing(quotas)}"
    name: str | None = item.parameters.get("hardware")
    if name is None:
        chosen = fitting if len(fitting) == 1 else [each for each in fitting if quotas[each].default]
        if chosen:
            return known[chosen[0]]
        if fitting:
            message = f"{tenant.name} has {listing(fitting)} in {env.name}, and none is the default"
            help = f"add hardware: {fitting[0]}, or mark one default: true in {tenant.origin.file}"
            raise PlacementError(rules.AMBIGUOUS_HARDWARE, message, component.at("gpus"), help)
        message = f"{tenant.name} has no quota of hardware {'with' if gpus else 'without'} GPUs in {env.name}"
        raise PlacementError(
            rules.NO_QUOTA, message, component.at("gpus"), f"{has}; see {tenant.origin.file}"
        )
    place = component.at("hardware")
    if name not in known:
        help = suggestion(name, known, "there are")
        raise PlacementError(rules.UNKNOWN_HARDWARE, f"there is no hardware {name}", place, help)
    if name not in quotas:
        help = f"{has}. To use {name}, even borrowed, it must be listed in {tenant.origin.file}"
        raise PlacementError(
            rules.NO_QUOTA, f"{tenant.name} has no quota of {name} in {env.name}", place, help
        )
    if name not in fitting:
        message = (
            f"{name} has no GPUs" if gpus else f"gpus: 0 runs on hardware without GPUs, and {name} has some"
        )
        raise PlacementError(rules.WRONG_HARDWARE, message, place, has)
    return known[name]


def _with_memory(
    item: Contracted, tenant: Tenant, env: Environment, known: Mapping[str, Hardware]
) -> Hardware:
    """Of the hardware with enough, one that can run it on the guarantee: the default, or else the smallest."""
    gpus, quotas, place = item.parameters["gpus"], tenant.quota[env.name], item.component.at("gpuMemory")
    wanted = _quantity(item, "gpuMemory")
    if not gpus:
        raise PlacementError(rules.INVALID_VALUE, "gpuMemory means nothing with gpus: 0", place, "remove it")
    own = [known[name] for name in quotas if known[name].gpus]
    offered = [_hardware(item, tenant, env, known)] if "hardware" in item.parameters else own
    if enough := [each for each in offered if (each.gpu_memory or 0) >= wanted]:
        return min(
            enough,
            key=lambda each: (
                not item.component.traits.keys() >= set(each.requires_traits),
                each.cut is not None and gpus > (item.parameters.get("nodes") or 1),
                quotas[each.name].guarantee[each.resource or ""] < gpus * UNIT,
                not quotas[each.name].default,
                each.gpu_memory,
            ),
        )
    where = item.parameters.get("hardware") or f"{tenant.name}'s hardware in {env.name}"
    choices = listing(
        f"{each.name} ({readable('memory', each.gpu_memory) if each.gpu_memory else 'none promised'})"
        for each in own
    )
    message = f"no GPU of {where} has {readable('memory', wanted)} of memory"
    raise PlacementError(rules.GPU_MEMORY, message, place, f"it can choose from {choices}")


def _quantity(item: Contracted, field: str) -> int:
    try:
        return parse(str(item.parameters[field]))
    except ValueError as error:
        raise PlacementError(rules.INVALID_VALUE, str(error), item.component.at(field)) from None


def _pod_count(item: Contracted, hardware: Hardware) -> int:
    component, gpus = item.component, item.parameters["gpus"]
    if not item.type.spans_nodes:
        return 1
    if nodes := item.parameters.get("nodes"):
        if gpus % nodes:
            message = f"{gpus} {'GPU does' if gpus == 1 else 'GPUs do'} not split evenly over {nodes} nodes"
            help = f"gpus is the total over all nodes: {_even(gpus, nodes)}"
            raise PlacementError(rules.UNEVEN_SPLIT, message, component.at("nodes"), help)
        return int(nodes)
    fewest: int = -(-gpus // hardware.gpus) if gpus else 1
    if gpus % fewest:
        message = (
            f"{gpus} GPUs need {fewest} {hardware.name} nodes of {hardware.gpus}, and do not split evenly"
        )
        next_even = next(count for count in range(fewest, gpus + 1) if gpus % count == 0)
        help = f"{_even(gpus, fewest)}, or set nodes: {next_even}"
        raise PlacementError(rules.UNEVEN_SPLIT, message, component.at("gpus"), help)
    return fewest


def _even(gpus: int, nodes: int) -> str:
    below = gpus // nodes * nodes
    return f"ask for {below} or {below + nodes}" if below else f"ask for {nodes}"


def _budget(item: Contracted, hardware: Hardware, pods: int) -> Resources:
    """Devices other than GPUs are left to the traits that use them."""
    stated = {name: _quantity(item, name) for name in ("cpu", "memory") if name in item.parameters}
    if hardware.resource:
        share = times(hardware.share(UNIT), item.parameters["gpus"] // pods)
    else:
        share = hardware.share(stated.get("cpu", min(UNIT, hardware.node["cpu"])))
    names = (hardware.resource, "cpu", "memory", "ephemeral-storage")
    return {name: amount for name, amount in share.items() if name in names and amount} | stated


def _cluster(item: Contracted, tenant: Tenant, env: Environment) -> Cluster:
    """For what runs no pods. It never follows what mounts it, because data does not move."""
    component, clusters = item.component, tenant.clusters(env)
    if name := item.parameters.get("cluster"):
        if name not in (names := [cluster.name for cluster in clusters]):
            message = f"{tenant.name} has no namespace in a cluster {name} in {env.name}"
            raise PlacementError(
                rules.UNKNOWN_CLUSTER, message, component.at("cluster"), suggestion(name, names, "it has")
            )
        clusters = [clusters[names.index(name)]]
    if name := item.parameters.get("storageClass"):
        offered = {each for cluster in clusters for each in cluster.storage_classes}
        if name not in offered:
            message = f"there is no storage class {name} in {listing(cluster.name for cluster in clusters)}"
            help = suggestion(name, offered, "there are")
            raise PlacementError(rules.UNKNOWN_STORAGE_CLASS, message, component.at("storageClass"), help)
        clusters = [cluster for cluster in clusters if name in cluster.storage_classes]
    clusters = [cluster for cluster in clusters if cluster.storage_classes] or clusters
    if len(clusters) > 1:
        message = f"{component.name} could be in any of {listing(cluster.name for cluster in clusters)}"
        raise PlacementError(
            rules.AMBIGUOUS_CLUSTER, message, component.at(), f"add cluster: {clusters[0].name}"
        )
    return clusters[0]


def _missing_traits(item: Contracted, hardware: Hardware) -> Iterator[Finding]:
    component = item.component
    for name in hardware.requires_traits:
        if name not in component.traits:
            message = f"{hardware.name} takes only components with trait {name}"
            help = f"add {name} to traits"
            yield component.finding(
                rules.TRAIT_REQUIRED, message, component.at_first("hardware", "gpus"), help
            )


def _missing_addons(item: Contracted, cluster: Cluster) -> Iterator[Finding]:
    component = item.component
    needs = [
        (item.type, component.at("type")),
        *((trait, component.at_trait(trait.name)) for trait, _ in item.traits),
    ]
    for definition, place in needs:
        for addon in definition.addons:
            if addon not in cluster.addons:
                yield missing_addon(component, addon, cluster, place)


def missing_addon(component: Component, addon: str, cluster: Cluster, place: Origin) -> Finding:
    message = f"{component.name} needs the add-on {addon}, which cluster {cluster.name} lacks"
    help = f"once it is installed, the platform team lists it under addons in {cluster.origin.file}"
    return component.finding(rules.MISSING_ADDON, message, place, help)
