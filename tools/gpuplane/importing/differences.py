"""Compares every number of the input with what the proposed sources would give."""

from collections.abc import Collection, Iterator, Sequence

from gpuplane.importing.hierarchy import NewTenant
from gpuplane.importing.objects import Field
from gpuplane.importing.offers import Offer
from gpuplane.importing.queues import Limits, QuotaOwner
from gpuplane.importing.results import Destination, Proposal, Topic
from gpuplane.model.capacity import Cohort
from gpuplane.model.platform import Platform
from gpuplane.model.quantities import UNIT, Resources, readable, total

_FIELDS = ("nominalQuota", "borrowingLimit", "lendingLimit")
_PURPOSES = ("", " to borrow", " to lend")


def compare_quotas(owner: QuotaOwner, groups: Field, offers: Sequence[Offer], after: Platform) -> None:
    """Notes how the quotas of a ClusterQueue or Cohort differ in the platform `after` the import."""
    for flavor, own in owner.quotas.items():
        of_flavor = (offer for offer in offers if offer.flavor == flavor)
        mine = [offer for offer in of_flavor if offer.main in own or not offer.resource]
        given = {offer.resource for offer in mine if offer.resource}
        for resource in sorted(given):
            _compare_gpus(own[resource])
        if mine and not given:
            given = {"cpu", "memory"}
            _compare_cores(flavor, {name: own[name] for name in own if name in given}, groups)
        on_nodes = dict.fromkeys(name for offer in mine for name in after.hardware[offer.name].node)
        derived = [_derived_resources(mine, own, index, after) for index in range(len(_FIELDS))]
        changes: dict[Topic, list[str]] = {}
        for resource in (name for name in on_nodes if name not in given):
            for topic, text in _compare_derived(resource, own.get(resource), derived):
                changes.setdefault(topic, []).append(text)
        for topic, texts in changes.items():
            main = "GPUs" if mine[0].resource else "cores"
            groups.note(topic, f"on {flavor}, other quotas now follow from the {main}: {', '.join(texts)}")
        _report_lost(flavor, {name: own[name] for name in own if name not in on_nodes}, groups)
        if mine and "pods" in own:
            groups.note("widened", f"on {flavor}, the number of pods is no longer limited")


def _compare_derived(
    resource: str, limits: Limits | None, derived: Sequence[Resources | None]
) -> Iterator[tuple[Topic, str]]:
    """Yields the changes to a resource whose amount now follows from the number of GPUs or cores."""
    amounts = [None if quota is None else quota.get(resource, 0) for quota in derived]
    if limits is None:
        if amounts[0]:
            yield "widened", f"{resource} from none to {_shown(resource, amounts[0])}"
        return
    for index, new in enumerate(amounts):
        limits.field[_FIELDS[index]].keep()
        if (old := _given(limits, index)) != new:
            more = _FIELDS[index] != "lendingLimit" and old is not None and (new is None or new > old)
            text = f"{resource}{_PURPOSES[index]} from {_shown(resource, old)} to {_shown(resource, new)}"
            yield "widened" if more else "changed", text


def _report_lost(flavor: str, own: dict[str, Limits], groups: Field) -> None:
    """Notes the quotas of resources that the hardware lacks. Zeros are skipped, as they only fill a queue's table."""
    lost = []
    for resource, limits in own.items():
        texts = [limits.field[key].keep().text() for key in _FIELDS]
        if limits.nominal or limits.borrow:
            amounts = (text + purpose for text, purpose in zip(texts, _PURPOSES, strict=True) if text)
            lost.append(f"{resource} ({', '.join(amounts)})")
    if lost:
        groups.note("lost", f"on {flavor}, there is no quota of {', '.join(lost)}")


def _derived_resources(
    offers: Sequence[Offer], own: dict[str, Limits], index: int, after: Platform
) -> Resources | None:
    """Returns the resources that come with the amount in `_FIELDS[index]` of a flavor. None is unlimited."""
    parts = []
    for offer in offers:
        if (amount := _given(own.get(offer.main), index)) is None or (index and not offer.resource):
            return None
        parts.append(after.hardware[offer.name].share(amount))
    return total(parts)


def _given(limits: Limits | None, index: int) -> int | None:
    return (limits.nominal, limits.borrow, limits.lend)[index] if limits else None


def _shown(resource: str, amount: int | None) -> str:
    return "unlimited" if amount is None else readable(resource, amount)


def _compare_gpus(limits: Limits) -> None:
    for index, key in enumerate(_FIELDS):
        if (_given(limits, index) or 0) % UNIT:
            limits.field[key].note("changed", f"{limits.field[key].text()} is rounded down to whole GPUs")
        limits.field[key].keep()


def _compare_cores(flavor: str, own: dict[str, Limits], groups: Field) -> None:
    limits = []
    for resource, resource_limits in own.items():
        resource_limits.field[_FIELDS[0]].keep()
        fields = [resource_limits.field[key].keep() for key in _FIELDS[1:]]
        limits += [f"{field.path[-1]} {field.text()} of {resource}" for field in fields if field.text()]
    if limits:
        groups.note("lost", f"on {flavor}, {', '.join(limits)}: hardware without GPUs has no such limits")
    if len(own) == 1:
        groups.note("widened", f"on {flavor} it had only {next(iter(own))}, and now has 4Gi with each core")


def compare_borrowing(
    teams: Collection[NewTenant], offers: Sequence[Offer], after: Platform, to: Destination, out: Proposal
) -> None:
    """Notes each tenant that can use more by borrowing than before, and how much, whatever the cause."""
    imported, by_name = {team.name: team for team in teams}, {offer.name: offer for offer in offers}
    now = Cohort(after, after.environments[to.env])
    old_env = to.platform.environments.get(to.env)
    before = Cohort(to.platform, old_env) if old_env else None
    for tenant in after.tenants.values():
        for name, quota in tenant.quota.get(to.env, {}).items():
            if name not in by_name:
                continue
            offer, team, old = by_name[name], imported.get(tenant.name), to.platform.tenants.get(tenant.name)
            most = now.most(quota, name, tenant.department)
            for resource in [offer.resource] if offer.resource else ["cpu", "memory"]:
                if team and name in team.amounts:
                    had = [queue for queue in team.queues if resource in queue.quotas.get(offer.flavor, ())]
                    own = sum(queue.quotas[offer.flavor][resource].nominal for queue in had)
                    was = max([own, *(queue.most(offer.flavor, resource) for queue in had)])
                else:
                    assert before and old
                    was = before.most(old.quota[to.env][name], name, old.department)[resource]
                if most[resource] > was:
                    amount = after.hardware[name].amount(resource, most[resource])
                    where = "" if offer.resource else f" on {name}"
                    message = f"by borrowing it can reach {amount}{where}, up from {readable(resource, was)}"
                    out.note("widened", f"Tenant {tenant.name}", message, "quota")
