"""Tenants that come and go, and what they and their members may do."""

from collections.abc import Iterator, Sequence

from gpuplane.model.findings import listing
from gpuplane.model.outcomes import Consequence
from gpuplane.model.platform import Tenant
from gpuplane.model.quantities import readable
from gpuplane.model.values import Json
from gpuplane.plan.sides import Side

_LEVELS = ("restricted", "baseline", "privileged")
_LISTS = (
    ("access", "groups", "the group {} gains access", "the group {} loses access"),
    ("grant", "traits", "it is granted the trait {}", "it loses the trait {}"),
    ("grant", "priorities", "it is granted the priority {}", "it loses the priority {}"),
    ("access", "owners", "{} may now approve its changes", "{} no longer approves its changes"),
)


def access_changes(before: Side, after: Side, tenant: str) -> Iterator[Consequence]:
    env = after.env
    old, new = (
        side.platform.tenants.get(tenant) if side.quotas(tenant) else None for side in (before, after)
    )

    def said(kind: str, summary: str, widens: bool) -> Consequence:
        return Consequence(kind, tenant, None, summary, widens, {"widens": widens})

    if new is None:
        if old:
            summary = (
                "it loses its access, queue and workloads; "
                f"namespace {old.namespace(env)} stays, with its Secrets and volumes"
            )
            yield Consequence("tenant-removed", tenant, None, summary, risky=True)
        return
    if old is None or old.namespace(env) != new.namespace(env):
        verb = "adopts the existing" if env in new.adopted_namespaces else "gets the"
        left = f", and leaves {old.namespace(env)} behind" if old else ""
        kind = "namespace-changed" if old else "tenant-added"
        yield Consequence(
            kind,
            tenant,
            None,
            f"it {verb} namespace {new.namespace(env)}{left}",
            risky=bool(old) or env in new.adopted_namespaces,
        )
    for kind, field, gains, loses in _LISTS:
        was: Sequence[str] = getattr(old, field) if old else getattr(new, field) if field == "owners" else ()
        yield from (said(kind, gains.format(name), True) for name in getattr(new, field) if name not in was)
        yield from (said(kind, loses.format(name), False) for name in was if name not in getattr(new, field))
    reached, reaches = _egress(before, old), _egress(after, new)
    for name in sorted(reached.keys() | reaches.keys()):
        if name not in reaches:
            yield said("egress", f"its pods can no longer reach {name}", False)
        elif reached.get(name) != reaches[name]:
            earlier = f", which was {_target(reached[name])}" if name in reached else ""
            yield said("egress", f"its pods can reach {name}: {_target(reaches[name])}{earlier}", True)
    level = old.pod_security if old else _LEVELS[0]
    if level != new.pod_security:
        widens = _LEVELS.index(new.pod_security) > _LEVELS.index(level)
        yield said("access", f"its Pod Security level goes from {level} to {new.pod_security}", widens)
    if (identity := new.service_account_annotations.get(env, {})) != (
        old.service_account_annotations.get(env, {}) if old else {}
    ):
        shown = listing(f"{key}={value}" for key, value in sorted(identity.items()))
        yield said("access", f"the cloud identity of its pods becomes: {shown}", bool(identity))
    if (storage := old.storage if old else 0) != new.storage:
        summary = (
            f"its storage goes from {readable('storage', storage)} to {readable('storage', new.storage)}"
        )
        yield Consequence("quota", tenant, None, summary)
    if new.held != bool(old and old.held):
        summary = "it is held: no new run or replica is admitted" if new.held else "it is no longer held"
        yield Consequence("state", tenant, None, summary, risky=new.held)
    known = {
        (waiver.rule, waiver.component, waiver.expires)
        for waiver in before.platform.waivers
        if waiver.tenant == tenant
    }
    for waiver in after.platform.waivers:
        if waiver.tenant == tenant and (waiver.rule, waiver.component, waiver.expires) not in known:
            whom = waiver.component or "all its components"
            yield said("grant", f"the rule {waiver.rule} is waived for {whom} until {waiver.expires}", True)


def _egress(side: Side, tenant: Tenant | None) -> dict[str, Json]:
    settings = side.platform.settings
    return {name: settings.egress[name] for name in tenant.egress} if settings and tenant else {}


def _target(target: Json) -> str:
    where = f"namespace {target['namespace']}" if "namespace" in target else listing(target["cidrs"])
    closed = f" except {listing(target['except'])}" if "except" in target else ""
    return f"{where}{closed} on {'port ' + listing(target['ports']) if 'ports' in target else 'every port'}"
