"""Every number of the input against what the proposed sources would give."""

from collections.abc import Collection, Sequence

from gpuplane.importing.objects import Field
from gpuplane.importing.offers import Offer
from gpuplane.importing.queues import Holder, Limits
from gpuplane.importing.sharing import Team
from gpuplane.model.capacity import Cohort
from gpuplane.model.findings import listing
from gpuplane.model.importing import Destination, Proposal, Topic
from gpuplane.model.platform import Platform
from gpuplane.model.quantities import UNIT, Resources, readable, total

_FIELDS = ("nominalQuota", "borrowingLimit", "lendingLimit")
_PURPOSES = ("", " to borrow", " to lend")


def compare_quotas(holder: Holder, offers: Sequence[Offer], after: Platform) -> None:
    assert holder.item
    groups = holder.item.spec["resourceGroups"]
    for flavor, own in holder.quotas.items():
        mine = [each for each in offers if each.flavor == flavor and (each.main in own or not each.resource)]
        kept = {each.resource for each in mine if each.resource}
        if mine and not kept:
            kept = {"cpu", "memory"} & own.keys()
            _compare_cores(flavor, {name: own[name] for name in sorted(kept)}, groups)
        else:
            for resource in kept:
                _compare_gpus(own[resource])
        shares = [_share(mine, own, index, after) for index in range(len(_FIELDS))]
        gone, changes = [], dict[Topic, list[str]]()
        for resource in (name for name in own if name not in kept):
            limits = own[resource]
            if not any(resource in after.hardware[each.name].node for each in mine):
                fields = [limits.field[key].keep() for key in _FIELDS]
                stated = "/".join(each.text() or "-" for each in fields).removesuffix("/-").removesuffix("/-")
                gone += [f"{resource} ({stated})"] if limits.nominal or limits.borrow else []
                continue
            for index, share in enumerate(shares):
                old, new = _stated(limits, index), None if share is None else share.get(resource, 0)
                limits.field[_FIELDS[index]].keep()
                if old != new:
                    more = index < 2 and old is not None and (new is None or new > old)
                    text = f"{resource}{_PURPOSES[index]} from {_shown(resource, old)} to {_shown(resource, new)}"
                    changes.setdefault("widened" if more else "changed", []).append(text)
        for resource in sorted({"cpu", "memory"} - own.keys() - kept if mine else ()):
            if amount := (shares[0] or {}).get(resource):
                changes.setdefault("widened", []).append(
                    f"{resource} from none to {readable(resource, amount)}"
                )
        for topic, texts in changes.items():
            leader = "GPUs" if mine[0].resource else "cores"
            groups.note(topic, f"on {flavor}, the rest now follows the {leader}: {', '.join(texts)}")
        if gone:
            groups.note("lost", f"on {flavor}, there is no quota of {listing(gone, len(gone))}")
        if mine and "pods" in own:
            groups.note("widened", f"on {flavor}, the number of pods is no longer limited")


def _share(offers: Sequence[Offer], own: dict[str, Limits], index: int, after: Platform) -> Resources | None:
    """What comes with one of a flavor's three amounts. None is unlimited."""
    parts = []
    for offer in offers:
        if (amount := _stated(own.get(offer.main), index)) is None or (index and not offer.resource):
            return None
        parts.append(after.hardware[offer.name].share(amount))
    return total(parts)


def _stated(limits: Limits | None, index: int) -> int | None:
    return (limits.nominal, limits.borrow, limits.lend)[index] if limits else None


def _shown(resource: str, amount: int | None) -> str:
    return "unlimited" if amount is None else readable(resource, amount)


def _compare_gpus(limits: Limits) -> None:
    for index, key in enumerate(_FIELDS):
        if (_stated(limits, index) or 0) % UNIT:
            limits.field[key].note("changed", f"{limits.field[key].text()} is rounded down to whole GPUs")
        limits.field[key].keep()


def _compare_cores(flavor: str, own: dict[str, Limits], groups: Field) -> None:
    limits = []
    for resource, each in own.items():
        each.field[_FIELDS[0]].keep()
        fields = [each.field[key].keep() for key in _FIELDS[1:]]
        limits += [f"{field.path[-1]} {field.text()} of {resource}" for field in fields if field.text()]
    if limits:
        groups.note("lost", f"on {flavor}, {', '.join(limits)}: hardware without GPUs has no such limits")
    if len(own) == 1:
        groups.note("widened", f"on {flavor} it had only {next(iter(own))}, and now has 4Gi with each core")


def compare_reach(
    teams: Collection[Team], offers: Sequence[Offer], after: Platform, to: Destination, out: Proposal
) -> None:
    """Whatever the cause, no tenant can come to use more by borrowing without a note that says how much."""
    imported, by_name = {team.name: team for team in teams}, {each.name: each for each in offers}
    now = Cohort(after, after.environments[to.env])
    before = (
        Cohort(to.platform, to.platform.environments[to.env]) if to.env in to.platform.environments else None
    )
    for tenant in after.tenants.values():
        for name, quota in tenant.quota.get(to.env, {}).items():
            if name not in by_name:
                continue
            offer, team, old = by_name[name], imported.get(tenant.name), to.platform.tenants.get(tenant.name)
            most = now.most(quota, name, tenant.department)
            for resource in [offer.resource] if offer.resource else ["cpu", "memory"]:
                if team and name in team.amounts:
                    had = [each for each in team.queues if resource in each.quotas.get(offer.flavor, ())]
                    own = sum(each.quotas[offer.flavor][resource].nominal for each in had)
                    was = max([own, *(each.most(offer.flavor, resource) for each in had)])
                else:
                    assert before and old
                    was = before.most(old.quota[to.env][name], name, old.department)[resource]
                if most[resource] > was:
                    amount = after.hardware[name].amount(resource, most[resource])
                    where = "" if offer.resource else f" on {name}"
                    message = f"by borrowing it can reach {amount}{where}, up from {readable(resource, was)}"
                    out.note("widened", f"Tenant {tenant.name}", message, "quota")
