"""Compares each declared RuntimeClass with the real one.

What the API server does with it is in Kubernetes' plugin/pkg/admission/runtimeclass/admission.go.
"""

from gpuplane.live.doctor.obstacles.amounts import amounts_at
from gpuplane.live.doctor.subject import Results, Subject, labels_of, names
from gpuplane.live.objects import name_of
from gpuplane.model import rules
from gpuplane.model.findings import Finding, listing, suggestion
from gpuplane.model.hardware import Hardware, PodSettings
from gpuplane.model.quantities import Resources, readable
from gpuplane.model.values import Json, dig


def classes(subject: Subject) -> Results:
    """Checks that each RuntimeClass exists, has the declared overhead, and runs on all the nodes that use it."""
    yield from dict.fromkeys(finding for pool in subject.pools for finding in problems(subject, pool))


def problems(subject: Subject, pool: Hardware) -> list[Finding]:
    """Returns what is wrong with the RuntimeClass of one Hardware's pods."""
    if not ((declared := subject.cluster.runtime_of(pool)) and (name := declared.runtime_class)):
        return []
    present = {name_of(body): body for body in subject.objects("node.k8s.io/v1", "RuntimeClass")}
    if live := present.get(name):
        return list(filter(None, (_overhead(declared, live), _scheduling(subject, pool, declared, live))))
    message = f"{subject.cluster.name} has no RuntimeClass {name}, so its pods are refused"
    help = f"create it, or correct the name; {suggestion(name, present, 'it has')}"
    return [Finding(rules.RUNTIME_CLASS, message, declared.origin.at("runtimeClass"), help)]


def _overhead(declared: PodSettings, live: Json) -> Finding | None:
    actual = amounts_at(live, "overhead", "podFixed")
    if _shown(actual) == _shown(declared.overhead):
        return None
    message = (
        f"RuntimeClass {name_of(live)} has an overhead of {_shown(actual)}, and {declared.owner} declares "
    )
    if declared.overhead:
        message += f"{_shown(declared.overhead)}, so its pods are refused"
    else:
        message += "none. Kueue counts it, so work that fills a quota or a node never starts"
    help = f"declare overhead: {{{_shown(actual)}}}" if any(actual.values()) else "remove overhead"
    return Finding(
        rules.RUNTIME_CLASS,
        message,
        declared.origin.at("overhead" if declared.overhead else "runtimeClass"),
        help,
    )


def _scheduling(subject: Subject, pool: Hardware, declared: PodSettings, live: Json) -> Finding | None:
    wanted = dig(live, ("scheduling", "nodeSelector"), {})
    start = f"RuntimeClass {name_of(live)} runs only on nodes with {listing(map('='.join, wanted.items()))}"
    if clash := next(
        (key for key, value in wanted.items() if pool.node_labels.get(key, value) != value), None
    ):
        message = f"{start}, and {pool.name} has {clash}={pool.node_labels[clash]}, so its pods are refused"
        help = f"give {pool.name} another runtimeClass"
    elif others := [node for node in subject.nodes_of(pool) if not wanted.items() <= labels_of(node).items()]:
        message = f"{start}, and so not on these {pool.name} nodes: {names(others)}"
        help = (
            f"install the runtime there and label them, or add those labels to the nodeLabels of {pool.name}"
        )
    else:
        return None
    return Finding(rules.RUNTIME_CLASS, message, declared.origin.at("runtimeClass"), help)


def _shown(amounts: Resources) -> str:
    return listing(f"{name}: {readable(name, amount)}" for name, amount in sorted(amounts.items()) if amount)
