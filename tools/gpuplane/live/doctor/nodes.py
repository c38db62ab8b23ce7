"""Compares the number of nodes, their labels and their taints with the declarations."""

from collections import Counter

from gpuplane.live.doctor.health import common_taints, faults, taint_text, taints_of
from gpuplane.live.doctor.subject import Results, Subject, labels_of, names
from gpuplane.model import rules
from gpuplane.model.findings import Finding
from gpuplane.model.hardware import Hardware
from gpuplane.model.values import Json


def counts(subject: Subject) -> Results:
    """Checks that each Hardware has the declared number of nodes. An autoscaled pool may have fewer."""
    for pool in subject.pools:
        declared, repairs = subject.counts_of(pool)
        count, place = len(subject.nodes_of(pool)), subject.at("nodes", pool.name)
        message = f"{subject.cluster.name} has {count} {pool.name} nodes, and declares {declared}"
        if count > declared and count - len(faults(subject, pool)) > declared - repairs:
            help = f"declare {count}, so that quotas can use them all"
            yield Finding(rules.NODE_COUNT, message, place, help, "warning")
        elif pool.autoscale is None and count < declared - repairs:
            instead = " in place of its topology" if pool.topology else ""
            help = (
                f"if an autoscaler adds them, give {pool.name} autoscale: {{}}{instead}. Otherwise "
                f"{f'declare {count}, or ' if count else ''}give the missing nodes the labels {_selector(pool)}"
            )
            yield Finding(rules.NODE_COUNT, message, place, help)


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
        for taint in common_taints(nodes, pool):
            tainted = [node for node in nodes if _has_taint(node, taint)]
            message = f"no {pool.name} workload tolerates the taint {taint_text(taint)} of {names(tainted)}"
            help = "if it is meant for every such node, add it to taints. Otherwise remove it from the nodes"
            yield Finding(rules.NODE_TAINTS, message, place, help)
        for index, taint in enumerate(pool.taints):
            if bare := [node for node in nodes if not _has_taint(node, taint)]:
                message = f"any pod can take room on {names(bare)}, for lack of the taint {taint_text(taint)}"
                help = f"kubectl taint nodes --overwrite -l {_selector(pool)} {taint_text(taint)}"
                yield Finding(rules.NODE_TAINTS, message, place.at(index), help, "warning")


def _has_taint(node: Json, taint: Json) -> bool:
    """Returns whether a node has a taint with this key and effect, whatever its value."""
    return any((own["key"], own["effect"]) == (taint["key"], taint["effect"]) for own in taints_of(node))


def _selector(pool: Hardware) -> str:
    return ",".join(map("=".join, pool.node_labels.items()))
