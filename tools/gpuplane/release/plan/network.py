"""Finds changes in which other namespaces can reach a component's pods."""

from collections.abc import Iterator, Sequence

from gpuplane.model.findings import listing
from gpuplane.model.network import namespace_of
from gpuplane.model.values import dig
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.snapshot import Snapshot


def network_changes(
    before: Snapshot, after: Snapshot, tenant: str, paths: Sequence[str]
) -> Iterator[Consequence]:
    """Yields the ports that open or close, from the `paths` of the NetworkPolicies that differ.

    They are compared by component, so a run that replaces another opens nothing new.
    """
    old, new = (_open_ports(snapshot, paths) for snapshot in (before, after))
    for component, namespace in sorted(old.keys() | new.keys()):
        was, now = old.get((component, namespace), set()), new.get((component, namespace), set())
        for ports, verb, widens in ((now - was, "can", True), (was - now, "can no longer", False)):
            if ports:
                summary = f"pods in namespace {namespace} {verb} reach it on port {listing(sorted(ports))}"
                yield Consequence("access", tenant, component, summary, widens, {"widens": widens})


def _open_ports(snapshot: Snapshot, paths: Sequence[str]) -> dict[tuple[str, str], set[str]]:
    """Returns the open ports, by component and by the namespace that they are open to."""
    found: dict[tuple[str, str], set[str]] = {}
    for manifest in snapshot.manifests(paths):
        for rule in (rule for body in manifest.objects for rule in dig(body, ("spec", "ingress"), ())):
            for namespace in filter(None, map(namespace_of, rule.get("from", ()))):
                ports = (str(entry["port"]) for entry in rule["ports"])
                found.setdefault((manifest.component_name, namespace), set()).update(ports)
    return found
