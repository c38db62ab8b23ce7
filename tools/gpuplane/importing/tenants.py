"""Proposes Tenant documents, and additions to those that exist."""

from collections.abc import Collection, Mapping

from gpuplane.gate.names import is_reserved
from gpuplane.importing.amounts import compare_quota
from gpuplane.importing.hierarchy import NewTenant
from gpuplane.importing.names import source_name
from gpuplane.importing.objects import Item
from gpuplane.importing.results import Destination, Proposal, Source
from gpuplane.model import labels
from gpuplane.model.findings import listing
from gpuplane.model.platform import POD_SECURITY_LEVELS, Tenant
from gpuplane.model.quantities import UNIT
from gpuplane.model.tree import TENANT_FILE
from gpuplane.model.values import Json

_ENFORCE = "pod-security.kubernetes.io/enforce"
_LONGEST_NAME = 57
_LONGEST_QUEUE = 63
_UNKNOWN_COST_CENTER = "unassigned"


def propose_tenants(
    teams: Collection[NewTenant], namespaces: Mapping[str, Item], to: Destination, out: Proposal
) -> None:
    existing = (tenant for tenant in to.platform.tenants.values() if to.env in tenant.quota)
    owners = {tenant.namespace(to.env): tenant.name for tenant in existing}
    taken = {owners[team.namespace] for team in teams if team.namespace in owners}
    # Tenants with an existing namespace choose their names first.
    for team in sorted(teams, key=lambda new: not new.namespace or is_reserved(new.namespace, to.platform)):
        own = team.items[0].labels[labels.PROJECT].text() if team.items[0].rendered_for else ""
        wanted = own or (team.namespace or team.queues[0].name).removesuffix(f"-{to.env}")
        limit = min(_LONGEST_NAME, _LONGEST_QUEUE - len(to.env) - 1)
        team.name = owners.get(team.namespace) or source_name(wanted, taken, limit)
        taken.add(team.name)
        namespace = namespaces.get(team.namespace)
        if team.namespace and is_reserved(team.namespace, to.platform):
            message = f"the namespace {team.namespace} belongs to the system, so it gets {team.name}-{to.env}"
            out.note("lost", f"Tenant {team.name}", message, "namespaces")
            team.namespace, namespace = "", None
        if team.amounts:
            _propose(team, namespace, to, out)


def _propose(team: NewTenant, namespace: Item | None, to: Destination, out: Proposal) -> None:
    subject, usual = f"Tenant {team.name}", f"{team.name}-{to.env}"
    for item in (*team.items, *filter(None, [namespace])):
        item.became.append(subject)
        _note_name_changes(item, team, usual)
    level = namespace.labels[_ENFORCE].keep().choice(*POD_SECURITY_LEVELS) if namespace else ""
    if namespace:
        namespace.spec["finalizers"].keep()
        namespace.labels[labels.NAMESPACE_NAME].keep()
    if team.namespace and not team.items[0].rendered_for:
        message = "its namespace allows only its own traffic and DNS. To phase that in, use openNetwork"
        out.note("changed", subject, message, "openNetwork")
    old = to.platform.tenants.get(team.name)
    if team.namespace and not (namespace and namespace.labels[_ENFORCE].text()):
        enforced = old.pod_security if old else "restricted"
        message = f"its namespace enforces Pod Security {enforced} on new pods, and no level was seen on it"
        out.note("changed", subject, message, "podSecurity")
        level = ""
    if old:
        _extend(old, team, level, to, out)
        return
    center = team.items[0].labels[labels.COST_CENTER].keep().text()
    spec: Json = {
        "owners": list(to.settings.owners),
        "groups": [],
        "costCenter": center or _UNKNOWN_COST_CENTER,
    }
    comments = {
        "": f"Imported from the ClusterQueue {listing(queue.name for queue in team.queues)}.",
        "owners": "Who reviews its components. Assumed: the platform's owners.",
        "groups": "The groups of cluster users who are its members. Until one is named, gpuplane lets nobody in.",
    }
    out.note("assumed", subject, "the platform's owners review its components", "owners")
    out.note("assumed", subject, "it has no members. RoleBindings that exist are left as they are", "groups")
    if not center:
        comments["costCenter"] = "Assumed."
        out.note("assumed", subject, f"its cost center is {_UNKNOWN_COST_CENTER}", "costCenter")
    if team.namespace not in ("", usual):
        spec["namespaces"] = {to.env: team.namespace}
    spec["quota"] = {to.env: _quota(team, out, mark_default=True)}
    if to.burst and _can_borrow(team):
        spec["traits"] = [to.burst]
        comments["traits"] = "Its queue could borrow, so its runs may be larger than its guarantee."
    optional = {
        "department": team.department and team.department.name,
        "weight": team.weight,
        "queueing": team.strict and "StrictFIFO",
        "podSecurity": level != "restricted" and level,
        "state": team.held and "held",
    }
    spec |= {key: value for key, value in optional.items() if value}
    comments["state"] = "Its queue admitted nothing. Remove this to let it admit work."
    out.sources.append(Source(f"tenants/{team.name}/{TENANT_FILE}", "Tenant", team.name, spec, comments))


def _note_name_changes(item: Item, team: NewTenant, queue: str) -> None:
    if item.kind == "LocalQueue" and item.name != f"{team.name}-queue":
        item.root.note("changed", "work is sent to its tenant's queue instead, TENANT-queue")
    elif item.kind == "LocalQueue" and item.spec["clusterQueue"].text() != queue:
        message = "the new LocalQueue has this name too, and clusterQueue cannot change. Delete it first"
        item.root.note("changed", message)
    elif item.kind == "ClusterQueue" and item.name == queue and not item.rendered_for:
        item.root.note("changed", "a new queue of the same name would replace it. Drain it first")
    if item.rendered_for:
        for key in (labels.PROJECT, labels.COST_CENTER):
            if item.labels[key].text() == team.items[0].labels[key].text():
                item.labels[key].keep()


def _can_borrow(team: NewTenant) -> bool:
    return team.in_cohort and any(amount.borrow != 0 for amount in team.amounts.values())


def _quota(team: NewTenant, out: Proposal, *, mark_default: bool) -> Json:
    quota = {name: amount.shortest() for name, amount in team.amounts.items()}
    for with_gpus in (True, False):
        alike = [name for name, amount in team.amounts.items() if (amount.gpus is not None) == with_gpus]
        if len(alike) > 1:
            message = f"work no longer falls back through {listing(alike)}: a component runs on one"
            if mark_default:
                quota[alike[0]] = team.amounts[alike[0]].fields() | {"default": True}
            out.note("changed", f"Tenant {team.name}", message, "quota")
    return quota


def _extend(old: Tenant, team: NewTenant, level: str, to: Destination, out: Proposal) -> None:
    subject, listed = f"Tenant {old.name}", old.quota.get(to.env, {})
    if team.namespace not in ("", old.namespace(to.env)):
        if listed or to.env in old.adopted_namespaces:
            out.clashes.append(
                f"{old.origin.file}: its namespace in {to.env} is {old.namespace(to.env)}, not {team.namespace}"
            )
        else:
            out.add(old.origin, ("namespaces", to.env), team.namespace)
    for name, value in _quota(team, out, mark_default=not listed).items():
        if name not in listed:
            out.add(old.origin, ("quota", to.env, name), value)
        else:
            compare_quota(f"{old.origin.file}: its", name, listed[name], team.amounts[name], to, out)
    if not listed:
        message = (
            f"it exists, and is assumed to be the team of {team.queues[0].name}: its members and grants apply"
        )
        out.note("widened", subject, message)
    _compare_settings(old, team, level, to, out)


def _compare_settings(old: Tenant, team: NewTenant, level: str, to: Destination, out: Proposal) -> None:
    """Notes the settings that differ from the input. They apply in every environment, so they are not changed."""
    subject, level = f"Tenant {old.name}", level or old.pod_security

    def compare(field: str, ours: object, theirs: object, *, widens: bool = False) -> None:
        if ours != theirs:
            message = f"it stays {ours or 'absent'} in all environments, but the input has {theirs or 'none'}"
            out.note("widened" if widens else "lost", subject, message, field)

    states, weight, laxness = ("active", "held"), old.weight or UNIT, POD_SECURITY_LEVELS.index
    compare("state", states[old.held], states[team.held], widens=team.held)
    compare("department", old.department, team.department and team.department.name)
    compare("weight", weight / UNIT, team.weight or 1, widens=weight > (team.weight or 1) * UNIT)
    compare("queueing", old.queueing, "StrictFIFO" if team.strict else Tenant.queueing)
    compare("podSecurity", old.pod_security, level, widens=laxness(old.pod_security) > laxness(level))
    if to.burst and to.burst not in old.traits and _can_borrow(team):
        out.note("lost", subject, f"its runs must fit its guarantee until it is granted {to.burst}", "traits")
