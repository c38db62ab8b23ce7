"""ClusterQueues and Cohorts as one tree of holders of quota."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gpuplane.importing.objects import Field, Item
from gpuplane.model.findings import listing
from gpuplane.model.quantities import UNIT
from gpuplane.model.values import with_ancestors

_PREEMPTION = (
    (("reclaimWithinCohort",), "Any", "an owner takes back what it lent, ending the borrower's work"),
    (
        ("withinClusterQueue",),
        "LowerPriority",
        "waiting work ends the team's own of a lower priority, and no other",
    ),
    (("borrowWithinCohort", "policy"), "Never", "a borrower ends no other team's work"),
)
_DEFAULT_FUNGIBILITY = {"whenCanBorrow": ("Borrow", "MayStopSearch"), "whenCanPreempt": ("TryNextFlavor",)}


@dataclass(frozen=True)
class Limits:
    field: Field
    nominal: int
    borrow: int | None
    lend: int | None


@dataclass(eq=False)
class Holder:
    name: str
    item: Item | None
    """None for a cohort that is only named."""
    quotas: dict[str, dict[str, Limits]] = field(default_factory=dict)
    """By flavor, then resource."""
    parent: "Holder | None" = None
    children: list["Holder"] = field(default_factory=list)
    held: bool = False
    """It admits nothing, on purpose or by a fault."""
    _totals: dict[tuple[str, str], int] = field(default_factory=dict)

    @property
    def line(self) -> list["Holder"]:
        """Itself and the cohorts above it."""
        return with_ancestors(self, lambda holder: holder.parent)

    def most(self, flavor: str, resource: str) -> int:
        """What it can use when all others are idle."""
        reach = 0
        for each in reversed(self.line):
            own, limits = each._total(flavor, resource), each.quotas.get(flavor, {}).get(resource)
            reach = own - each.lent(flavor, resource) + reach if each.parent else own
            if limits and limits.borrow is not None:
                reach = min(reach, own + limits.borrow)
        return reach

    def lent(self, flavor: str, resource: str) -> int:
        own, limits = self._total(flavor, resource), self.quotas.get(flavor, {}).get(resource)
        return own if limits is None or limits.lend is None else min(own, limits.lend)

    def _total(self, flavor: str, resource: str) -> int:
        if (flavor, resource) not in self._totals:
            limits = self.quotas.get(flavor, {}).get(resource)
            lent = sum(child.lent(flavor, resource) for child in self.children)
            self._totals[flavor, resource] = lent + (limits.nominal if limits else 0)
        return self._totals[flavor, resource]


def read_holders(
    queues: Sequence[Item], cohorts: Sequence[Item], flavors: Mapping[str, Item]
) -> tuple[list[Holder], list[Holder]]:
    """The queues, and the cohorts."""
    above = {item.name: _holder(item, flavors) for item in cohorts}
    below = [_holder(item, flavors) for item in queues]
    for holder, item in zip([*above.values(), *below], [*cohorts, *queues], strict=True):
        old = item.body["apiVersion"].endswith("v1beta1")
        link = item.spec["parentName" if item.kind == "Cohort" else "cohort" if old else "cohortName"]
        if not link.keep().text():
            continue
        parent = above.setdefault(link.name(), Holder(link.name(), None))
        if holder in parent.line:
            link.note("broken", "the cohorts go in a circle, so their queues admit nothing. They are held")
            holder.held = True
        else:
            holder.parent = parent
            parent.children.append(holder)
    for holder in below:
        holder.held = any(each.held for each in holder.line)
    return below, list(above.values())


def _holder(item: Item, flavors: Mapping[str, Item]) -> Holder:
    holder = Holder(item.name, item)
    for group in item.spec["resourceGroups"].items():
        covered = {each.keep().text() for each in group["coveredResources"].items()}
        for flavor in group["flavors"].items():
            name = flavor["name"].keep().name()
            if name in holder.quotas:
                raise flavor["name"].wrong("a flavor that is listed only once")
            own = holder.quotas[name] = {}
            for each in flavor["resources"].items():
                if not (resource := each["name"].keep().text()) or resource in own:
                    raise each["name"].wrong("a resource that is listed only once")
                if (nominal := each["nominalQuota"].quantity()) is None:
                    raise each["nominalQuota"].wrong("a quantity")
                limits = (each[key].quantity() for key in ("borrowingLimit", "lendingLimit"))
                own[resource] = Limits(each, nominal, *limits)
            if odd := sorted(covered ^ own.keys()):
                message = f"its resources and coveredResources differ in {listing(odd)}, which Kueue refuses"
                flavor.note("broken", message)
            if name not in flavors and item.kind == "ClusterQueue":
                message = (
                    f"there is no ResourceFlavor {name}, so the queue admits nothing. Its tenant is held"
                )
                flavor["name"].note("broken", message)
                holder.held = True
    return holder


def read_behaviour(queue: Holder, item: Item) -> None:
    """Accounts for how a queue that becomes a tenant's admits and preempts."""
    spec = item.spec
    covered = {resource for own in queue.quotas.values() for resource in own}
    if not covered:
        spec["resourceGroups"].note("broken", "it has no quota, so it admits nothing")
    elif missing := [resource for resource in ("cpu", "memory") if resource not in covered]:
        message = f"it does not cover {' or '.join(missing)}, so it admits no pod that requests any"
        spec["resourceGroups"].note("broken", message)
    for path, ours, meaning in _PREEMPTION:
        policy = spec["preemption"]
        for key in path:
            policy = policy[key]
        theirs = policy.keep().text() or "Never"
        if theirs != ours and (queue.parent or path[0] == "withinClusterQueue"):
            policy.note("changed", f"{theirs} becomes {ours}: {meaning}")
    for key, defaults in _DEFAULT_FUNGIBILITY.items():
        if spec["flavorFungibility"][key].text() in defaults:
            spec["flavorFungibility"][key].keep()
    for checks in (spec["admissionChecks"], spec["admissionChecksStrategy"]):
        if checks.value:
            message = "work no longer waits for these checks. For a ProvisioningRequest, give the Hardware autoscale"
            checks.drop(message, "widened")
    queue.held |= is_stopped(item)


def is_stopped(item: Item) -> bool:
    policy = item.spec["stopPolicy"].keep()
    if policy.choice("None", "Hold", "HoldAndDrain") == "HoldAndDrain":
        policy.note("changed", "HoldAndDrain becomes state: held, which leaves running work alone")
    return policy.text().startswith("Hold")


def read_weight(item: Item) -> float | None:
    """None for the default, and for what a source cannot say."""
    written = item.spec["fairSharing"]["weight"]
    if not (weight := written.quantity()) or weight > 10**6 * UNIT:
        return None
    written.keep()
    return None if weight == UNIT else weight / UNIT if weight % UNIT else weight // UNIT
