"""Every number of the input against what the proposed sources would give."""

from collections.abc import Collection, Iterator, Sequence

from gpuplane.importing.objects import Field
from gpuplane.importing.offers import Offer
from gpuplane.importing.queues import Holder, Limits
from gpuplane.importing.results import Destination, Proposal, Topic
from gpuplane.importing.sharing import Team
from gpuplane.model.capacity import Cohort
from gpuplane.model.platform import Platform
from gpuplane.model.quantities import UNIT, Resources, readable, total

_FIELDS = ("nominalQuota", "borrowingLimit", "lendingLimit")
_PURPOSES = ("", " to borrow", " to lend")


def compare_quotas(holder: Holder, groups: Field, offers: Sequence[Offer], after: Platform) -> None:
    for flavor, own in holder.quotas.items():
        mine = [each for each in offers if each.flavor == flavor and (each.main in own or not each.resource)]
        stated = {each.resource for each in mine if each.resource}
        for resource in sorted(stated):
            _compare_gpus(own[resource])
        if mine and not stated:
            stated = {"cpu", "memory"}
            _compare_cores(flavor, {name: own[name] for name in own if name in stated}, groups)
        on_nodes = dict.fromkeys(name for each in mine for name in after.hardware[each.name].node)
        shares = [_share(mine, own, index, after) for index in range(len(_FIELDS))]
        changes: dict[Topic, list[str]] = {}
        for resource in (name for name in on_nodes if name not in stated):
            for topic, text in _compare_follower(resource, own.get(resource), shares):
                changes.setdefault(topic, []).append(text)
        for topic, texts in changes.items():
            leader = "GPUs" if mine[0].resource else "cores"
            groups.note(topic, f"on {flavor}, the rest now follows the {leader}: {', '.join(texts)}")
        _report_gone(flavor, {name: own[name] for name in own if name not in on_nodes}, groups)
        if mine and "pods" in own:
            groups.note("widened", f"on {flavor}, the number of pods is no longer limited")


def _compare_follower(
    resource: str, limits: Limits | None, shares: Sequence[Resources | None]
) -> Iterator[tuple[Topic, str]]:
    amounts = [None if share is None else share.get(resource, 0) for share in shares]
    if limits is None:
        if amounts[0]:
            yield "widened", f"{resource} from none to {_shown(resource, amounts[0])}"
        return
    for index, new in enumerate(amounts):
        limits.field[_FIELDS[index]].keep()
        if (old := _stated(limits, index)) != new:
            more = _FIELDS[index] != "lendingLimit" and old is not None and (new is None or new > old)
            text = f"{resource}{_PURPOSES[index]} from {_shown(resource, old)} to {_shown(resource, new)}"
            yield "widened" if more else "changed", text


def _report_gone(flavor: str, own: dict[str, Limits], groups: Field) -> None:
    """Zeros only fill a queue's table of flavors and resources."""
    gone = []
    for resource, limits in own.items():
        texts = [limits.field[key].keep().text() for key in _FIELDS]
        if limits.nominal or limits.borrow:
            amounts = (text + purpose for text, purpose in zip(texts, _PURPOSES, strict=True) if text)
            gone.append(f"{resource} ({', '.join(amounts)})")
    if gone:
        groups.note("lost", f"on {flavor}, there is no quota of {', '.join(gone)}")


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
