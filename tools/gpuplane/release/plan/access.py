"""Finds the tenants that are added or removed, and changes in what tenants and their members may do."""

from collections.abc import Iterator, Mapping

from gpuplane.model.clouds.distributions import dns_target
from gpuplane.model.findings import listing
from gpuplane.model.platform import POD_SECURITY_LEVELS, Tenant
from gpuplane.model.quantities import UNIT, readable
from gpuplane.model.values import Json
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.snapshot import Snapshot

_Permission = tuple[str, str, bool]
"""The kind of consequence, its summary, and whether it widens what the tenant may do."""
_LIST_FIELDS = (
    ("access", "groups", "the group {} gains access", "the group {} loses access"),
    ("grant", "traits", "it is granted the trait {}", "it loses the trait {}"),
    ("grant", "types", "it is granted the type {}", "it loses the type {}"),
    ("grant", "priorities", "it is granted the priority {}", "it loses the priority {}"),
    (
        "access",
        "image_pull_secrets",
        "images are pulled with the Secret {}",
        "images are no longer pulled with the Secret {}",
    ),
    ("access", "owners", "{} may now approve its changes", "{} no longer approves its changes"),
)
"""For each list in a Tenant: the kind of consequence, the field, and the summaries for an added and a removed item."""


def access_changes(before: Snapshot, after: Snapshot, tenant: str) -> Iterator[Consequence]:
    """Yields what changes in a tenant's namespace, permissions and settings. With no quota here, it is absent."""
    env = after.env
    old = before.platform.tenants[tenant] if before.quotas(tenant) else None
    new = after.platform.tenants[tenant] if after.quotas(tenant) else None
    yield from _namespace_changes(tenant, env, old, new)
    if new is None:
        return
    permissions = (
        *_list_changes(old, new),
        *_egress_changes(egress_targets(before, old), egress_targets(after, new)),
        *_network_changes(env, old, new),
        *_pod_changes(env, old, new),
        *_submit_changes(env, old, new),
        *_new_waivers(before, after, tenant),
    )
    for kind, summary, widens in permissions:
        yield Consequence(kind, tenant, None, summary, widens, {"widens": widens})
    if (storage := old.storage if old else 0) != new.storage:
        was, now = readable("storage", storage), readable("storage", new.storage)
        yield Consequence("quota", tenant, None, f"its storage goes from {was} to {now}")
    if new.held != bool(old and old.held):
        summary = "it is held: no new run or replica is admitted" if new.held else "it is no longer held"
        yield Consequence("state", tenant, None, summary, risky=new.held)
    if old:
        yield from _queue_changes(old, new)
    if old and old.cost_center != new.cost_center:
        summary = f"its cost center goes from {old.cost_center} to {new.cost_center}"
        yield Consequence("cost-center", tenant, None, f"{summary}; published runs keep theirs")


def dns_changes(before: Snapshot, after: Snapshot) -> Iterator[Consequence]:
    """Yields changes to the DNS rule. All of a cluster's tenants have the same one, so it is reported only once."""
    for name in sorted(before.clusters.keys() & after.clusters.keys()):
        old, new = dns_target(before.clusters[name]), dns_target(after.clusters[name])
        if old != new:
            summary = f"all pods in {name} can reach DNS: {_target(new)}, which was {_target(old)}"
            yield Consequence("egress", None, None, summary, True, {"widens": True})


def _queue_changes(old: Tenant, new: Tenant) -> Iterator[Consequence]:
    for field, was, now in (
        ("department", old.department or "none", new.department or "none"),
        ("weight", readable("weight", old.weight or UNIT), readable("weight", new.weight or UNIT)),
        ("queueing", old.queueing, new.queueing),
    ):
        if was != now:
            yield Consequence("quota", new.name, None, f"its {field} goes from {was} to {now}")


def _namespace_changes(
    tenant: str, env: str, old: Tenant | None, new: Tenant | None
) -> Iterator[Consequence]:
    if old and not new:
        summary = (
            "it loses its access, queue and workloads; "
            f"namespace {old.namespace(env)} stays, with its Secrets and volumes"
        )
        yield Consequence("tenant-removed", tenant, None, summary, risky=True)
    elif new and (old is None or old.namespace(env) != new.namespace(env)):
        adopts = env in new.adopted_namespaces
        summary = f"it {'adopts the existing' if adopts else 'gets the'} namespace {new.namespace(env)}"
        if old:
            summary += f", and leaves {old.namespace(env)} behind"
        kind = "namespace-changed" if old else "tenant-added"
        yield Consequence(kind, tenant, None, summary, risky=bool(old) or adopts)


def _list_changes(old: Tenant | None, new: Tenant) -> Iterator[_Permission]:
    for kind, field, gains, loses in _LIST_FIELDS:
        if old or field != "owners":
            was, now = getattr(old, field, ()), getattr(new, field)
            yield from ((kind, gains.format(name), True) for name in now if name not in was)
            yield from ((kind, loses.format(name), False) for name in was if name not in now)


def _egress_changes(old: Mapping[str, Json], new: Mapping[str, Json]) -> Iterator[_Permission]:
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            yield "egress", f"its pods can no longer reach {name}", False
        elif old.get(name) != new[name]:
            earlier = f", which was {_target(old[name])}" if name in old else ""
            yield "egress", f"its pods can reach {name}: {_target(new[name])}{earlier}", True


def _network_changes(env: str, old: Tenant | None, new: Tenant) -> Iterator[_Permission]:
    was, now = (set(tenant.open_network.get(env, ()) if tenant else ()) for tenant in (old, new))
    for direction in sorted(was ^ now):
        state = "open to everything" if direction in now else "closed to all that is not granted"
        yield "access", f"the {direction} of its namespace becomes {state}", direction in now


def _pod_changes(env: str, old: Tenant | None, new: Tenant) -> Iterator[_Permission]:
    level = old.pod_security if old else POD_SECURITY_LEVELS[0]
    if level != new.pod_security:
        widens = POD_SECURITY_LEVELS.index(new.pod_security) > POD_SECURITY_LEVELS.index(level)
        yield "access", f"its Pod Security level goes from {level} to {new.pod_security}", widens
    was, now = (tenant.service_account_annotations.get(env, {}) if tenant else {} for tenant in (old, new))
    if was != now:
        shown = listing(f"{key}={value}" for key, value in sorted(now.items()))
        yield "access", f"the cloud identity of its pods becomes: {shown}", bool(now)


def _submit_changes(env: str, old: Tenant | None, new: Tenant) -> Iterator[_Permission]:
    was, now = (
        ["its members", *(f"the service account {name}" for name in tenant.submitters)]
        if tenant and env in tenant.submit
        else []
        for tenant in (old, new)
    )
    yield from (
        ("grant", f"{who} may start runs without a pull request", True) for who in now if who not in was
    )
    yield from (
        ("grant", f"{who} may no longer submit; what runs goes on", False) for who in was if who not in now
    )


def _new_waivers(before: Snapshot, after: Snapshot, tenant: str) -> Iterator[_Permission]:
    old = _waivers(before, tenant)
    for rule, component, expires in _waivers(after, tenant):
        if (rule, component, expires) not in old:
            subject = component or "all its components"
            yield "grant", f"the rule {rule} is waived for {subject} until {expires}", True


def _waivers(snapshot: Snapshot, tenant: str) -> list[tuple[object, ...]]:
    waivers = snapshot.platform.waivers
    return [(waiver.rule, waiver.component, waiver.expires) for waiver in waivers if waiver.tenant == tenant]


def egress_targets(snapshot: Snapshot, tenant: Tenant | None) -> dict[str, Json]:
    """Returns the targets that a tenant is granted, by name."""
    settings = snapshot.platform.settings
    return {name: settings.egress[name] for name in tenant.egress} if settings and tenant else {}


def _target(target: Json) -> str:
    """Describes an egress target: its addresses and its ports."""
    namespaces = [f"namespace {target['namespace']}"] if "namespace" in target else []
    where = listing([*namespaces, *target.get("cidrs", ())])
    closed = f" except {listing(target['except'])}" if "except" in target else ""
    return f"{where}{closed} on {'port ' + listing(target['ports']) if 'ports' in target else 'every port'}"
