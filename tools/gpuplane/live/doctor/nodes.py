"""Compares the number of nodes, their labels and their taints with the declarations."""

from collections import Counter

from gpuplane.live.doctor.subject import Results, Subject, labels_of, names
from gpuplane.live.objects import true_condition
from gpuplane.model import rules
from gpuplane.model.findings import Finding
from gpuplane.model.flavors import tolerates
from gpuplane.model.hardware import Hardware, is_temporary_taint
from gpuplane.model.values import Json, dig


def counts(subject: Subject) -> Results:
    """Checks that each Hardware has the declared number of nodes, and that enough of them take pods."""
    cluster = subject.cluster
    for pool in subject.pools:
        name = next(hardware.name for hardware in subject.offered if hardware.pool == pool.name)
        declared, repairs = cluster.nodes[name], cluster.unavailable.get(name, 0)
        nodes, place = subject.nodes_of(pool), subject.at("nodes", pool.name)
        down = [node for node in nodes if not is_in_service(node)]
        message = f"{cluster.name} has {len(nodes)} {pool.name} nodes, and declares {declared}"
        if len(nodes) > declared:
            help = f"declare {len(nodes)}, so that quotas can use them all"
            yield Finding(rules.NODE_COUNT, message, place, help, "warning")
        if pool.autoscale is not None:
            continue  # An autoscaled pool's count is its upper limit.
        if len(nodes) < declared - repairs:
            help = f"declare {len(nodes)}, or give the missing nodes the labels {_selector(pool)}"
            yield Finding(rules.NODE_COUNT, message, place, help)
        elif (usable := len(nodes) - len(down)) < declared - repairs:
            message = f"only {usable} of {declared} {pool.name} nodes take pods. Not ready or cordoned: {names(down)}"
            help = f"bring them back, or declare unavailable: {{{pool.name}: {declared - usable}}}"
            yield Finding(rules.NODE_UNAVAILABLE, message, place, help)


def labels(subject: Subject) -> Results:
    """Checks that nodes have their Hardware's topology labels, and that a domain of the declared size exists."""
    for pool in subject.pools:
        nodes = subject.nodes_of(pool)
        for name, level in pool.topology.items():
            place = pool.origin.at("spec", "topology", name)
            most = max(Counter(labels_of(node).get(level.label) for node in nodes).values(), default=0)
            if lacking := [node for node in nodes if level.label not in labels_of(node)]:
                message = (
                    f"Kueue uses no {pool.name} node that lacks the label {level.label}: {names(lacking)}"
                )
                yield Finding(rules.NODE_LABELS, message, place.at("label"), f"label each with its {name}")
            elif pool.autoscale is None and 0 < most < (level.nodes or 0) <= len(nodes):
                message = f"no {name} of {pool.name} has {level.nodes} nodes: the largest has {most}"
                help = f"declare {most}, or a run that needs a whole {name} waits for ever"
                yield Finding(rules.NODE_LABELS, message, place.at("nodes"), help)


def taints(subject: Subject) -> Results:
    """Checks that nodes have their Hardware's taints, and no others that would keep its workloads away."""
    for pool in subject.pools:
        nodes, place = subject.nodes_of(pool), pool.origin.at("spec", "taints")
        surplus: dict[str, list[Json]] = {}
        for node in nodes:
            for taint in _taints(node):
                if (
                    _blocks_pods(taint)
                    and not is_temporary_taint(taint["key"])
                    and not _is_tolerated(taint, pool)
                ):
                    surplus.setdefault(_taint_text(taint), []).append(node)
        for text, tainted in surplus.items():
            message = f"no {pool.name} workload tolerates the taint {text} of {names(tainted)}"
            yield Finding(rules.NODE_TAINTS, message, place, "add it to taints, or remove it from the nodes")
        for index, taint in enumerate(pool.taints):
            if bare := [node for node in nodes if not _has_taint(node, taint)]:
                message = (
                    f"any pod can take room on {names(bare)}, for lack of the taint {_taint_text(taint)}"
                )
                help = f"kubectl taint nodes --overwrite -l {_selector(pool)} {_taint_text(taint)}"
                yield Finding(rules.NODE_TAINTS, message, place.at(index), help, "warning")


def is_in_service(node: Json) -> bool:
    """Returns whether a node is ready, and takes new pods."""
    return (
        bool(true_condition(node, "Ready"))
        and not dig(node, ("spec", "unschedulable"))
        and not any(is_temporary_taint(taint["key"]) and _blocks_pods(taint) for taint in _taints(node))
    )


def _taints(node: Json) -> list[Json]:
    return list(dig(node, ("spec", "taints"), ()))


def _has_taint(node: Json, taint: Json) -> bool:
    """Returns whether a node has a taint with this key and effect, whatever its value."""
    return any((own["key"], own["effect"]) == (taint["key"], taint["effect"]) for own in _taints(node))


def _blocks_pods(taint: Json) -> bool:
    return bool(taint["effect"] != "PreferNoSchedule")


def _is_tolerated(taint: Json, pool: Hardware) -> bool:
    return any(tolerates(toleration, taint) for toleration in pool.tolerations)


def _taint_text(taint: Json) -> str:
    return f"{taint['key']}{'=' + taint['value'] if taint.get('value') else ''}:{taint['effect']}"


def _selector(pool: Hardware) -> str:
    return ",".join(map("=".join, pool.node_labels.items()))
