"""Proposes the Cluster, the Environment, its Departments and the Platform's priorities."""

import re
from collections.abc import Collection, Mapping, Sequence

from gpuplane.importing.amounts import Amount, compare_quota
from gpuplane.importing.hierarchy import Amounts, NewDepartment
from gpuplane.importing.names import source_name, unscoped
from gpuplane.importing.nodes import Node
from gpuplane.importing.objects import Item
from gpuplane.importing.offers import Pool
from gpuplane.importing.results import Destination, Proposal, Source
from gpuplane.model.findings import listing
from gpuplane.model.objects import OWN_CLUSTER
from gpuplane.model.platform import Quota
from gpuplane.model.quantities import UNIT
from gpuplane.model.values import Json

_USUAL_VERSION = "1.34"
_VERSION = re.compile(r"v?(1\.(29|[3-9][0-9]))\b")
_SLICE_ADDON = "gpu-operator"


def propose_cluster(
    pools: Sequence[Pool], nodes: Sequence[Node], needed: Mapping[str, int], to: Destination, out: Proposal
) -> None:
    """Proposes the Cluster, or additions to it.

    Nodes that the guarantees need, and that the input lacks, are listed as `unavailable`, so that `check` warns.
    """
    subject, old = f"Cluster {to.cluster}", to.platform.clusters.get(to.cluster)
    declared = {to.platform.hardware[name].pool: name for name in (old.nodes if old else ())}
    spec: Json = {"nodes": {}, "unavailable": {}}
    for pool in pools:
        name, need = pool.name, needed.get(pool.name, 0)
        known, unavailable = pool.count, min(pool.count, len(pool.faults))
        if old and name in declared:
            known, unavailable = old.nodes[declared[name]], old.unavailable.get(declared[name], 0)
            if pool.nodes and pool.count != known:
                message = f"it declares {known} {name} nodes, but the input has {pool.count}"
                out.note("lost", subject, message, "nodes")
            if need <= known:
                continue
        elif not pool.nodes:
            known = max(need, 1)
            message = f"{name} is counted as {known}, the fewest that cover the quotas"
            out.note("assumed", subject, message, "nodes")
        if pool.faults and name not in declared:
            reasons = listing((f"{node} {fault}" for node, fault in pool.faults.items()), 5)
            out.note("assumed", subject, f"these {name} nodes are out of service: {reasons}", "unavailable")
        if pool.is_autoscaled and need > known:
            known = need
            out.note("assumed", subject, f"{name} may grow to {need} nodes, which cover the quotas", "nodes")
        if need > known:
            message = (
                f"the quotas need {need} {name} nodes, and it has {known}. The rest are listed as unavailable: "
                "add them, or lower the quotas"
            )
            is_broken = pool.nodes and pool.offers[0].resource
            out.note("broken" if is_broken else "assumed", subject, message, "nodes")
        spec["nodes"][name] = max(need, known)
        if unavailable := unavailable + max(0, need - known):
            spec["unavailable"][name] = unavailable
    sliced = any(len(pool.offers) > 1 for pool in pools) and not (old and _SLICE_ADDON in old.addons)
    if sliced:
        out.note("assumed", subject, "the GPU Operator is what cuts its GPUs", "addons")
    if old:
        for key, counts in spec.items():
            for name, count in counts.items():
                out.add(old.origin, (key, name), count)
        if sliced:
            out.add(old.origin, ("addons", len(old.addons)), _SLICE_ADDON)
        return
    comments = {
        "": "Imported with its queues.",
        "unavailable": "Out of service, or needed for the quotas but not seen.",
    }
    if not all(pool.nodes for pool in pools):
        comments["nodes"] = "Assumed where no Node was seen: the fewest that cover the quotas."
    head = _server_and_version(nodes, to, comments, out)
    spec = head | {key: value for key, value in spec.items() if value or key == "nodes"}
    spec |= {"addons": [_SLICE_ADDON]} if sliced else {}
    out.sources.append(Source(f"platform/cluster-{to.cluster}.yaml", "Cluster", to.cluster, spec, comments))


def _server_and_version(
    nodes: Sequence[Node], to: Destination, comments: dict[str, str], out: Proposal
) -> Json:
    subject, taken = f"Cluster {to.cluster}", {cluster.server for cluster in to.platform.clusters.values()}
    guess = f"https://{to.cluster}.invalid" if OWN_CLUSTER in taken else OWN_CLUSTER
    spec = {"server": to.server.url, "context": to.server.context} if to.server else {"server": guess}
    comments["server"] = "Assumed. Write the address by which Argo CD knows it."
    out.note("assumed", subject, f"Argo CD knows it as {spec['server']}", "server")
    seen = [to.server.version] if to.server else [node.version for node in nodes]
    spec["kubernetes"] = max((match[1] for match in map(_VERSION.match, seen) if match), default="")
    if not spec["kubernetes"]:
        spec["kubernetes"], comments["kubernetes"] = _USUAL_VERSION, "Assumed."
        message = f"it runs {_USUAL_VERSION}: no version from 1.29 on was seen"
        out.note("assumed", subject, message, "kubernetes")
    return spec


def propose_environment(spare: Amounts, to: Destination, out: Proposal) -> None:
    if (old := to.platform.environments.get(to.env)) is None:
        spec: Json = {"clusters": [to.cluster]}
        spec |= {"spare": {name: quota.shortest() for name, quota in spare.items()}} if spare else {}
        comments = {
            "": "Imported. It follows the main branch until it is given promotesFrom.",
            "spare": "Quota that was no single team's, and that all may borrow.",
        }
        out.sources.append(Source(f"environments/{to.env}.yaml", "Environment", to.env, spec, comments))
        out.note("assumed", f"Environment {to.env}", "it follows the main branch", "promotesFrom")
        return
    if to.cluster not in [cluster.name for cluster in old.clusters]:
        out.add(old.origin, ("clusters", len(old.clusters)), to.cluster)
    for name, amount in spare.items():
        if name not in old.spare:
            out.add(old.origin, ("spare", name), amount.shortest())
        else:
            compare_quota(f"{old.origin.file}: its spare", name, Quota(old.spare[name]), amount, to, out)


def propose_departments(groups: Collection[NewDepartment], to: Destination, out: Proposal) -> None:
    for group in groups:
        parent = group.parent and group.parent.name
        quota = {name: fields for name, amount in group.amounts.items() if (fields := _limits(amount))}
        if (old := to.platform.departments.get(group.name)) is None:
            spec = {"parent": parent, "weight": group.weight, "quota": quota and {to.env: quota}}
            spec = {key: value for key, value in spec.items() if value}
            origin = group.owner.item.subject if group.owner.item else f"Cohort {group.owner.name}"
            comments = {"": f"Imported from the {origin}."}
            file = f"platform/department-{group.name}.yaml"
            out.sources.append(Source(file, "Department", group.name, spec, comments))
            continue
        if (old.parent, old.weight or UNIT) != (parent, round((group.weight or 1) * UNIT)):
            out.clashes.append(
                f"{old.origin.file}: {group.name} has another parent or weight than its cohort"
            )
        listed = old.quota.get(to.env, {})
        for name, fields in quota.items():
            if name in listed:
                whose = f"{old.origin.file}: {group.name}'s"
                compare_quota(whose, name, listed[name], group.amounts[name], to, out)
            else:
                out.add(old.origin, ("quota", to.env, name), fields)


def _limits(amount: Amount) -> Json:
    """Returns a quota as a Department writes it, without a spare of 0."""
    return {key: value for key, value in amount.fields("spare").items() if value or key != "spare"}


def propose_priorities(classes: Sequence[Item], to: Destination, out: Proposal) -> None:
    known, taken = to.settings.priorities, set[str]()
    for item in classes:
        written = item.root["value"].keep()
        if not re.fullmatch("-?[0-9]{1,10}", written.text()):
            raise written.error("a whole number")
        name, value = source_name(unscoped(item), taken), int(written.text())
        taken.add(name)
        item.became.append(f"Platform {to.settings.name}")
        if name not in known:
            out.add(to.settings.origin, ("priorities", name), value)
        elif known[name] != value:
            written.note("lost", f"the Platform's {name} stays {known[name]}, but this is {value}")
        if known.get(name, value) > known[to.settings.default_priority] and not item.rendered_for:
            item.root.note("changed", "anyone could use it. It is above the default, so it now needs a grant")
