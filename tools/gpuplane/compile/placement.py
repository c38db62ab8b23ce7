"""Decides each component's cluster, hardware, pod count and budget."""

from collections.abc import Iterator, Mapping, Sequence

from gpuplane.model import rules
from gpuplane.model.claims import how_to_add_class
from gpuplane.model.components import SIZE_FIELDS, Component, Contracted, Placed, Placement
from gpuplane.model.findings import Finding, Origin, guess, listing, suggestion
from gpuplane.model.platform import Cluster, Environment, Hardware, Platform, Quota, Settings, Tenant
from gpuplane.model.quantities import DISK, UNIT, Resources, parse, readable, shortfall, times
from gpuplane.model.rules import RuleId
from gpuplane.model.values import describe

_FIELDS_READ = {
    "gpus": (int, "a whole number from 0 up"),
    "nodes": (int, "a whole number from 0 up"),
    "volumes": (dict, "a map"),
    **dict.fromkeys(("hardware", "gpuMemory", "priority", "cluster", "storageClass"), (str, "text")),
}


class PlacementError(Exception):
    """Ends the placement of a component, with a finding at one of its fields, or else at its name."""

    def __init__(
        self, item: Contracted, field: str | None, rule: RuleId, message: str, help: str = ""
    ) -> None:
        origin = item.component.at(field) if field else item.component.at()
        self.finding = item.component.finding(rule, message, origin, help)


def place(
    item: Contracted, tenant: Tenant, env: Environment, platform: Platform, settings: Settings
) -> tuple[Placed | None, list[Finding]]:
    """Places one component, or returns None with the reasons. A type runs pods if its contract has `gpus`."""
    component = item.component
    if findings := list(_check_field_types(item)):
        return None, findings
    priority = item.parameters.get("priority", item.type.default_priority(settings))
    if priority not in settings.priorities:
        help = suggestion(priority, settings.priorities, "the priorities are")
        message = f"there is no priority {priority}"
        findings.append(component.finding(rules.UNKNOWN_PRIORITY, message, component.at("priority"), help))
    try:
        if not tenant.quota.get(env.name):
            message = f"{tenant.name} has no quota in {env.name}"
            help = f"ask for some in {tenant.origin.file}"
            raise PlacementError(item, "env", rules.NO_QUOTA, message, help)
        placement = None
        if "gpus" in item.parameters:
            choose = _hardware_by_memory if "gpuMemory" in item.parameters else _hardware
            hardware = choose(item, tenant, env, platform.hardware)
            findings += _missing_traits(component, hardware)
            cluster = env.cluster_of(hardware.name)
            pods = _pod_count(item, hardware)
            placement = Placement(hardware, pods, _budget(item, hardware, pods), priority)
        else:
            cluster = _cluster(item, tenant, env)
    except PlacementError as error:
        return None, [*findings, error.finding]
    findings += _missing_addons(item, cluster)
    return None if findings else Placed(item, tenant, env, cluster, placement), findings


def _check_field_types(item: Contracted) -> Iterator[Finding]:
    """Checks the fields that gpuplane itself reads. They mean the same in every type, whatever its contract allows."""
    for field, (wanted, words) in _FIELDS_READ.items():
        value = item.parameters.get(field, wanted())
        if type(value) is not wanted or (type(value) is int and value < 0):
            message = f"{field} must be {words}, not {describe(value)}"
            help = f"gpuplane itself reads this field, and {item.type.folder}/schema.cue must require that"
            yield item.component.finding(rules.INVALID_VALUE, message, item.component.at(field), help)


def suitable_hardware(own: Sequence[Hardware], *, with_gpus: bool, is_batch: bool) -> list[Hardware]:
    """Lists the hardware for work with or without GPUs. A tenant that has only GPUs may run small steps there."""
    fitting = [hardware for hardware in own if bool(hardware.gpus) == with_gpus]
    return fitting or list(own if is_batch and not with_gpus else ())


def default_hardware(suitable: Sequence[Hardware], quotas: Mapping[str, Quota]) -> Hardware | None:
    """Returns the only suitable hardware, or else the one that is marked as the default."""
    marked = (hardware for hardware in suitable if quotas[hardware.name].default or len(suitable) == 1)
    return next(marked, None)


def share_without_gpus(hardware: Hardware, cpu: int | None = None) -> Resources:
    """Returns the part of a node that comes with some cores. By default that is one, or what one GPU has if less."""
    share = hardware.fraction(
        cpu or min(UNIT, hardware.node["cpu"], hardware.share(UNIT)["cpu"]), hardware.node["cpu"]
    )
    return {name: amount for name, amount in share.items() if name != hardware.resource}


def _hardware(item: Contracted, tenant: Tenant, env: Environment, known: Mapping[str, Hardware]) -> Hardware:
    """Returns the hardware that the component names, or else the tenant's only or default one that suits it."""
    gpus, quotas, file = item.parameters["gpus"], tenant.quota[env.name], tenant.origin.file
    own = [known[name] for name in quotas]
    suitable = suitable_hardware(own, with_gpus=bool(gpus), is_batch=item.type.ends)
    fitting = [hardware.name for hardware in suitable]
    has = f"in {env.name} it has {listing(quotas)}"
    name: str | None = item.parameters.get("hardware")
    if name is None:
        if chosen := default_hardware(suitable, quotas):
            return chosen
        if fitting:
            message = f"{tenant.name} has {listing(fitting)} in {env.name}, and none is the default"
            help = f"add hardware: {fitting[0]}, or mark one default: true in {file}"
            raise PlacementError(item, "gpus", rules.AMBIGUOUS_HARDWARE, message, help)
        message = f"{tenant.name} has no quota of hardware {'with' if gpus else 'without'} GPUs in {env.name}"
        raise PlacementError(item, "gpus", rules.NO_QUOTA, message, f"{has}; see {file}")
    if name not in known:
        help = suggestion(name, known, "there are")
        raise PlacementError(item, "hardware", rules.UNKNOWN_HARDWARE, f"there is no hardware {name}", help)
    if name not in quotas:
        message = f"{tenant.name} has no quota of {name} in {env.name}"
        help = f"{has}. To use {name}, even borrowed, it must be listed in {file}"
        raise PlacementError(item, "hardware", rules.NO_QUOTA, message, help)
    if name not in fitting:
        message = (
            f"{name} has no GPUs" if gpus else f"gpus: 0 runs on hardware without GPUs, and {name} has some"
        )
        raise PlacementError(item, "hardware", rules.WRONG_HARDWARE, message, has)
    return known[name]


def _hardware_by_memory(
    item: Contracted, tenant: Tenant, env: Environment, known: Mapping[str, Hardware]
) -> Hardware:
    """Chooses among the hardware with enough GPU memory.

    It prefers hardware that can run the component within the guarantee, then the default, then the smallest.
    """
    gpus, quotas = item.parameters["gpus"], tenant.quota[env.name]
    wanted = _quantity(item, "gpuMemory")
    if not gpus:
        message = "gpuMemory cannot be used with gpus: 0"
        raise PlacementError(item, "gpuMemory", rules.INVALID_VALUE, message, "remove it")
    own = [known[name] for name in quotas if known[name].gpus]
    offered = [_hardware(item, tenant, env, known)] if "hardware" in item.parameters else own
    if enough := [hardware for hardware in offered if (hardware.gpu_memory or 0) >= wanted]:
        return min(
            enough,
            key=lambda hardware: (
                not item.component.traits.keys() >= set(hardware.requires_traits),
                hardware.cut is not None and gpus > (item.parameters.get("nodes") or 1),
                quotas[hardware.name].guarantee[hardware.resource or ""] < gpus * UNIT,
                not quotas[hardware.name].default,
                hardware.gpu_memory,
            ),
        )
    where = item.parameters.get("hardware") or f"{tenant.name}'s hardware in {env.name}"
    choices = listing(
        f"{gpu.name} ({readable('memory', gpu.gpu_memory) if gpu.gpu_memory else 'not declared'})"
        for gpu in own
    )
    message = f"no GPU of {where} has {readable('memory', wanted)} of memory"
    raise PlacementError(item, "gpuMemory", rules.GPU_MEMORY, message, f"it can choose from {choices}")


def _quantity(item: Contracted, field: str) -> int:
    try:
        return parse(str(item.parameters[field]))
    except ValueError as error:
        raise PlacementError(item, field, rules.INVALID_VALUE, str(error)) from None


def _pod_count(item: Contracted, hardware: Hardware) -> int:
    """Returns `nodes`, or else the fewest nodes that have enough GPUs. The GPUs must split evenly."""
    gpus = item.parameters["gpus"]
    if not item.type.spans_nodes:
        return 1
    if nodes := item.parameters.get("nodes"):
        if gpus % nodes:
            message = f"{gpus} {'GPU does' if gpus == 1 else 'GPUs do'} not split evenly over {nodes} nodes"
            help = f"gpus is the total over all nodes: {_even_split_help(gpus, nodes)}"
            raise PlacementError(item, "nodes", rules.UNEVEN_SPLIT, message, help)
        return int(nodes)
    fewest: int = -(-gpus // hardware.gpus) if gpus else 1
    if gpus % fewest:
        message = (
            f"{gpus} GPUs need {fewest} {hardware.name} nodes of {hardware.gpus}, and do not split evenly"
        )
        next_even = next(count for count in range(fewest, gpus + 1) if gpus % count == 0)
        help = f"{_even_split_help(gpus, fewest)}, or set nodes: {next_even}"
        raise PlacementError(item, "gpus", rules.UNEVEN_SPLIT, message, help)
    return fewest


def _even_split_help(gpus: int, nodes: int) -> str:
    below = gpus // nodes * nodes
    return f"ask for {below} or {below + nodes}" if below else f"ask for {nodes}"


def _budget(item: Contracted, hardware: Hardware, pods: int) -> Resources:
    """Returns what each pod requests. That is its share of the node, but for the sizes that its author gives."""
    given = {name: _quantity(item, field) for name, field in SIZE_FIELDS.items() if field in item.parameters}
    if item.parameters["gpus"]:
        share = times(hardware.share(UNIT), item.parameters["gpus"] // pods)
    else:
        share = share_without_gpus(hardware, given.get("cpu"))
        _check_is_small(item, hardware, given)
    # The disk's share is a multiple of one GPU's, like that of memory. A node may have fewer devices than GPUs.
    own = {name: share[name] for name in (hardware.main_resource, *SIZE_FIELDS) if share.get(name)}
    extras = hardware.share_of_extras(share.get(hardware.main_resource, 0))
    return {name: amount for name, amount in extras.items() if name != DISK} | own | given


def _check_is_small(item: Contracted, hardware: Hardware, given: Resources) -> None:
    """Refuses a pod without GPUs that would leave more than one GPU of its node without cores, memory or disk."""
    most = hardware.share(UNIT)
    declared = {name: amount for name, amount in given.items() if name in most}
    if hardware.resource and (name := shortfall(declared, most)):
        message = (
            f"{item.component.name} has no GPUs and needs {hardware.amount(name, given[name])}, "
            f"and on {hardware.name} such a pod may have one GPU's share, which is {readable(name, most[name])}"
        )
        help = "ask for less, or for a quota of hardware without GPUs"
        raise PlacementError(item, SIZE_FIELDS[name], rules.WRONG_HARDWARE, message, help)


def _cluster(item: Contracted, tenant: Tenant, env: Environment) -> Cluster:
    """Chooses the cluster for a component that runs no pods.

    It does not depend on where the pods that mount it run, because data does not move.
    """
    component, clusters = item.component, tenant.clusters(env)
    if name := item.parameters.get("cluster"):
        if name not in (names := [cluster.name for cluster in clusters]):
            message = f"{tenant.name} has no namespace in a cluster {name} in {env.name}"
            help = suggestion(name, names, "it has")
            raise PlacementError(item, "cluster", rules.UNKNOWN_CLUSTER, message, help)
        clusters = [clusters[names.index(name)]]
    if name := item.parameters.get("storageClass"):
        offered = {storage_class for cluster in clusters for storage_class in cluster.storage_classes}
        if name not in offered:
            message = f"there is no storage class {name} in {listing(cluster.name for cluster in clusters)}"
            help = how_to_add_class(clusters[0], name)
            if offered:
                help = guess(name, offered) or f"there are: {listing(sorted(offered))}. For another, {help}"
            raise PlacementError(item, "storageClass", rules.UNKNOWN_STORAGE_CLASS, message, help)
        clusters = [cluster for cluster in clusters if name in cluster.storage_classes]
    clusters = [cluster for cluster in clusters if cluster.storage_classes] or clusters
    if len(clusters) > 1:
        message = f"{component.name} could be in any of {listing(cluster.name for cluster in clusters)}"
        raise PlacementError(item, None, rules.AMBIGUOUS_CLUSTER, message, f"add cluster: {clusters[0].name}")
    return clusters[0]


def _missing_traits(component: Component, hardware: Hardware) -> Iterator[Finding]:
    for name in hardware.requires_traits:
        if name not in component.traits:
            message = f"{hardware.name} takes only components with trait {name}"
            origin = component.at_first("hardware", "gpus")
            yield component.finding(rules.TRAIT_REQUIRED, message, origin, f"add {name} to traits")


def _missing_addons(item: Contracted, cluster: Cluster) -> Iterator[Finding]:
    component = item.component
    traits = ((trait, component.at_trait(trait.name)) for trait, _ in item.traits)
    for definition, origin in ((item.type, component.at("type")), *traits):
        for addon in definition.addons:
            if addon not in cluster.addons:
                yield missing_addon(component, addon, cluster, origin)


def missing_addon(component: Component, addon: str, cluster: Cluster, origin: Origin) -> Finding:
    """Makes the finding for a component that needs an add-on which its cluster lacks."""
    message = f"{component.name} needs the add-on {addon}, which cluster {cluster.name} lacks"
    help = f"once it is installed, the platform team lists it under addons in {cluster.origin.file}"
    return component.finding(rules.MISSING_ADDON, message, origin, help)
