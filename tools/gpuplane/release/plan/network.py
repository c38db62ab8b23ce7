"""Who can reach a component's pods from another namespace."""

from collections.abc import Iterator, Sequence

from gpuplane.model.findings import listing
from gpuplane.model.network import namespace_of
from gpuplane.model.values import dig
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.sides import Side


def network_changes(before: Side, after: Side, tenant: str, paths: Sequence[str]) -> Iterator[Consequence]:
    """`paths` are the files of NetworkPolicies that differ. A run that replaces another opens nothing new."""
    old, new = (_openings(side, paths) for side in (before, after))
    for component, namespace in sorted(old.keys() | new.keys()):
        was, now = (side.get((component, namespace), set()) for side in (old, new))
        for ports, verb, widens in ((now - was, "can", True), (was - now, "can no longer", False)):
            if ports:
                summary = f"pods in namespace {namespace} {verb} reach it on port {listing(sorted(ports))}"
                yield Consequence("access", tenant, component, summary, widens, {"widens": widens})


def _openings(side: Side, paths: Sequence[str]) -> dict[tuple[str, str], set[str]]:
    """Ports, by component and the namespace that they are open to."""
    found: dict[tuple[str, str], set[str]] = {}
    for manifest in (side.manifest(path) for path in paths if path in side.files):
        for rule in (rule for body in manifest.objects for rule in dig(body, ("spec", "ingress"), ())):
            for namespace in filter(None, map(namespace_of, rule.get("from", ()))):
                ports = (str(entry["port"]) for entry in rule["ports"])
                found.setdefault((manifest.component_name, namespace), set()).update(ports)
    return found
