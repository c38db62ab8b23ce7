"""Finds changes in which other namespaces can reach a component's pods."""

from collections.abc import Iterator, Mapping, Sequence

from gpuplane.model.findings import listing
from gpuplane.model.manifests import is_network
from gpuplane.model.network import namespace_of
from gpuplane.model.release import TenantRelease
from gpuplane.model.values import dig
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.runs import about_run, lasting_runs
from gpuplane.release.plan.snapshot import Snapshot, paths_by_tenant
from gpuplane.release.plan.submitted import hit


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


def lost_callees(
    before: Snapshot, after: Snapshot, paths: Sequence[str], published: Mapping[str, TenantRelease]
) -> Iterator[Consequence]:
    """Yields the runs that can no longer reach a component of another tenant. `paths` are all that differ.

    The callers' files may be in neither snapshot, so the runs that they have published are named too.
    """
    lost: dict[str, list[str]] = {}
    for tenant, own in paths_by_tenant(filter(is_network, paths)).items():
        old, new = (_open_ports(snapshot, own) for snapshot in (before, after))
        for (component, namespace), ports in sorted(old.items()):
            if ports - new.get((component, namespace), set()):
                lost.setdefault(namespace, []).append(f"{tenant}/{component}")
    for name, caller in sorted(after.platform.tenants.items()) if lost else ():
        if not (callees := lost.get(caller.namespace(after.env))):
            continue
        if (earlier := before.platform.tenants.get(name)) and after.env in earlier.submit:
            yield hit(name, after.env, [f"they lose their access to {listing(callees)}"])
        entry = published.get(name, TenantRelease())
        text = f"may fail, as it loses its access to {listing(callees)}"
        if name in after.paths:
            yield from (
                about_run("run-cut-off", run, text, {}) for run in lasting_runs(before, after, name, entry)
            )
            continue
        for component, run in sorted(entry.runs.items()):
            yield Consequence(
                "run-cut-off", name, component, f"the run {run.name} {text}", True, {"run": run.name}
            )


def _open_ports(snapshot: Snapshot, paths: Sequence[str]) -> dict[tuple[str, str], set[str]]:
    """Returns the open ports, by component and by the namespace that they are open to."""
    found: dict[tuple[str, str], set[str]] = {}
    for manifest in snapshot.manifests(paths):
        for rule in (rule for body in manifest.objects for rule in dig(body, ("spec", "ingress"), ())):
            for namespace in filter(None, map(namespace_of, rule.get("from", ()))):
                ports = (str(entry["port"]) for entry in rule["ports"])
                found.setdefault((manifest.component_name, namespace), set()).update(ports)
    return found
