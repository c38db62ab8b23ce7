"""Tells one node's fault from what is true of its whole pool.

A node with a fault is unavailable. Nothing should be tolerated or declared for its sake, so the other checks leave it
out.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from statistics import median_high

from gpuplane.cluster.client import ref
from gpuplane.cluster.errors import ForbiddenError
from gpuplane.live.doctor.faults import is_fault_taint, state_fault
from gpuplane.live.doctor.resources import DRA, declared_resources, driver_of, published_devices, slice_help
from gpuplane.live.doctor.subject import Results, Subject, allocatable_of
from gpuplane.live.objects import created_at, name_of, true_condition
from gpuplane.model import rules
from gpuplane.model.findings import Finding, listing
from gpuplane.model.flavors import tolerates
from gpuplane.model.hardware import Hardware, is_temporary_taint
from gpuplane.model.objects import condition, is_being_deleted
from gpuplane.model.quantities import DISK, UNIT, readable
from gpuplane.model.values import Json, dig

_LEAVING = ("ToBeDeleted", "karpenter.sh/disrupt")
_TIME_TO_START = timedelta(minutes=15)
"""How long a node that an autoscaler has added may take to get its drivers."""
_ALIKE = 0.99
"""Machines of one model differ a little in their memory and disk."""


def unavailable(subject: Subject) -> Results:
    """Checks that no more nodes have a fault than the Cluster allows for."""
    for pool in subject.pools:
        (declared, repairs), nodes = subject.counts_of(pool), subject.nodes_of(pool)
        found, total = (
            faults(subject, pool),
            len(nodes) if pool.autoscale is None else max(declared, len(nodes)),
        )
        if not found or (usable := total - len(found)) >= declared - repairs:
            continue
        reasons = listing((f"{name} {reason}" for name, reason in found.items()), 5)
        message = f"only {usable} of {declared} {pool.name} nodes are in service: {reasons}"
        help = f"repair them, or declare unavailable: {{{pool.name}: {declared - usable}}} until then"
        help += "".join(
            f". {hint}" for hint in _hints(pool, [node for node in nodes if name_of(node) in found])
        )
        yield Finding(rules.NODE_UNAVAILABLE, message, subject.at("nodes", pool.name), help)


def in_service(subject: Subject, pool: Hardware) -> list[Json]:
    """Returns a pool's nodes that have no fault."""
    found = faults(subject, pool)
    return [node for node in _settled(subject, pool) if name_of(node) not in found]


def faults(subject: Subject, pool: Hardware) -> dict[str, str]:
    """Returns what is wrong with each of a pool's nodes that has a fault, as words that follow its name."""
    nodes = _settled(subject, pool)
    found, common = dict(_shortages(subject, pool, nodes)), common_taints(nodes, pool)
    for node in nodes:
        taints = [taint for taint in _keeping_out(node, pool) if taint not in common]
        if fault := state_fault(node) if condition(node, "Ready") else "is not ready":
            found[name_of(node)] = fault
        elif taints:
            found[name_of(node)] = f"has the taint {taint_text(taints[0])}"
    return dict(sorted(found.items()))


def common_taints(nodes: Sequence[Json], pool: Hardware) -> list[Json]:
    """Returns the taints that keep a pool's workloads out, and that belong to the pool and not to one node's state."""
    of_nodes = [_keeping_out(node, pool) for node in nodes]
    distinct = {taint_text(taint): taint for own in of_nodes for taint in own}
    return [
        taint
        for taint in distinct.values()
        if not (is_temporary_taint(taint["key"]) or is_fault_taint(taint))
        if taint["key"] in pool.node or all(taint in own for own in of_nodes)
    ]


def taints_of(node: Json) -> list[Json]:
    taints = dig(node, ("spec", "taints"), ())
    return [{key: taint[key] for key in ("key", "value", "effect") if taint.get(key)} for taint in taints]


def taint_text(taint: Json) -> str:
    return f"{taint['key']}{'=' + taint['value'] if taint.get('value') else ''}:{taint['effect']}"


def _keeping_out(node: Json, pool: Hardware) -> list[Json]:
    return [
        taint
        for taint in taints_of(node)
        if taint["effect"] != "PreferNoSchedule"
        if not any(tolerates(toleration, taint) for toleration in pool.tolerations)
    ]


def _settled(subject: Subject, pool: Hardware) -> Sequence[Json]:
    """Returns a pool's nodes, less those that its autoscaler is just starting or removing."""

    def is_changing(node: Json) -> bool:
        is_new = subject.now - (created_at(node) or subject.now) < _TIME_TO_START
        is_starting = is_new and not (true_condition(node, "Ready") and _is_equipped(node, pool))
        is_leaving = any(taint["key"].startswith(_LEAVING) for taint in taints_of(node))
        return is_starting or is_leaving or is_being_deleted(node)

    return [node for node in subject.nodes_of(pool) if pool.autoscale is None or not is_changing(node)]


def _is_equipped(node: Json, pool: Hardware) -> bool:
    """Returns whether a node has some of each resource, and no taint that is left from its start."""
    has = allocatable_of(node)
    is_waiting = any(not is_fault_taint(taint) for taint in _keeping_out(node, pool))
    return not (is_waiting or pool.device_class) and all(
        has.get(name) for name, _, _ in declared_resources(pool)
    )


def _shortages(subject: Subject, pool: Hardware, nodes: Sequence[Json]) -> Iterator[tuple[str, str]]:
    """Yields each node that has less of something than is declared, and than its peers have."""
    for resource, declared, amounts in _amounts(subject, pool, nodes) if nodes else ():
        is_device = "/" in resource
        usual = max(amounts.values()) if is_device else median_high(amounts.values())
        for name, amount in amounts.items():
            if amount < min(declared, usual if is_device else usual * _ALIKE):
                shown = readable(resource, amount), readable(resource, usual)
                yield name, f"has {shown[0]} of {resource} where others have {shown[1]}"


def _amounts(
    subject: Subject, pool: Hardware, nodes: Sequence[Json]
) -> Iterator[tuple[str, int, Mapping[str, int]]]:
    """Yields each declared resource, with its amount and what each node has of it."""
    sizes = {name_of(node): allocatable_of(node) for node in nodes}
    for resource, declared, _ in declared_resources(pool):
        yield resource, declared, {name: size.get(resource, 0) for name, size in sizes.items()}
    # The check of devices reports the missing right.
    with suppress(ForbiddenError):
        found = pool.device_class and subject.client.find(ref(DRA, "DeviceClass", pool.device_class))
        if found and pool.resource and (driver := driver_of(found)):
            counts = published_devices(subject, re.escape(driver))
            yield pool.resource, pool.gpus * UNIT, {name: counts[name] * UNIT for name in sizes}


def _hints(pool: Hardware, nodes: Sequence[Json]) -> Iterator[str]:
    """Yields the likely causes of these nodes' faults that the sources can say more about."""
    uncut = (
        part for part in pool.slices for node in nodes if not allocatable_of(node).get(part.resource or "")
    )
    if part := next(uncut, None):
        yield f"If their GPUs were never cut, {slice_help(pool, part.resource or '')}"
    if DISK not in pool.node and any(true_condition(node, "DiskPressure") for node in nodes):
        yield f"With {DISK} under node.resources of {pool.name}, no pod can fill a node's disk"
