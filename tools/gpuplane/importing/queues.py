"""Reads ClusterQueues and Cohorts into one tree."""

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
        "waiting work preempts only its team's lower priorities",
    ),
    (("borrowWithinCohort", "policy"), "Never", "a borrower ends no other team's work"),
)
_DEFAULT_FUNGIBILITY = {"whenCanBorrow": ("Borrow", "MayStopSearch"), "whenCanPreempt": ("TryNextFlavor",)}


@dataclass(frozen=True)
class Limits:
    """The quota of one resource in one flavor, in thousandths."""

    field: Field
    nominal: int
    borrow: int | None
    lend: int | None


@dataclass(eq=False)
class QuotaOwner:
    """A ClusterQueue or a Cohort. Its arithmetic imitates Kueue's pkg/cache/scheduler/resource_node.go."""

    name: str
    item: Item | None
    """None for a cohort that is only named."""
    quotas: dict[str, dict[str, Limits]] = field(default_factory=dict)
    """By flavor, then resource."""
    parent: "QuotaOwner | None" = None
    children: list["QuotaOwner"] = field(default_factory=list)
    stopped: bool = False
    """True if it admits nothing, on purpose or because of an error."""
    _totals: dict[tuple[str, str], int] = field(default_factory=dict)

    @property
    def lineage(self) -> list["QuotaOwner"]:
        """Lists itself and the cohorts above it."""
        return with_ancestors(self, lambda owner: owner.parent)

    def most(self, flavor: str, resource: str) -> int:
        """Returns the most that it can use when all others are idle."""
        reach = 0
        for level in reversed(self.lineage):
            own, limits = level._total(flavor, resource), level.quotas.get(flavor, {}).get(resource)
            reach = own - level.lent(flavor, resource) + reach if level.parent else own
            if limits and limits.borrow is not None:
                reach = min(reach, own + limits.borrow)
        return reach

    def lent(self, flavor: str, resource: str) -> int:
        """Returns how much it lets its parent cohort use."""
        own, limits = self._total(flavor, resource), self.quotas.get(flavor, {}).get(resource)
        return own if limits is None or limits.lend is None else min(own, limits.lend)

    def _total(self, flavor: str, resource: str) -> int:
        if (flavor, resource) not in self._totals:
            limits = self.quotas.get(flavor, {}).get(resource)
            lent = sum(child.lent(flavor, resource) for child in self.children)
            self._totals[flavor, resource] = lent + (limits.nominal if limits else 0)
        return self._totals[flavor, resource]


def read_quota_tree(
    queues: Sequence[Item], cohorts: Sequence[Item], flavors: Mapping[str, Item]
) -> tuple[list[QuotaOwner], list[QuotaOwner]]:
    """Returns the queues and the cohorts, linked to their parents."""
    above = {item.name: _read_owner(item, flavors) for item in cohorts}
    below = [_read_owner(item, flavors) for item in queues]
    for owner, item in zip([*above.values(), *below], [*cohorts, *queues], strict=True):
        old = item.body["apiVersion"].endswith("v1beta1")
        link = item.spec["parentName" if item.kind == "Cohort" else "cohort" if old else "cohortName"]
        if not link.keep().text():
            continue
        parent = above.setdefault(link.name(), QuotaOwner(link.name(), None))
        if owner in parent.lineage:
            link.note("broken", "the cohorts go in a circle, so their queues admit nothing. They are held")
            owner.stopped = True
        else:
            owner.parent = parent
            parent.children.append(owner)
    for owner in below:
        owner.stopped = any(level.stopped for level in owner.lineage)
    return below, list(above.values())


def _read_owner(item: Item, flavors: Mapping[str, Item]) -> QuotaOwner:
    owner = QuotaOwner(item.name, item)
    for group in item.spec["resourceGroups"].items():
        covered = {name.keep().text() for name in group["coveredResources"].items()}
        for flavor in group["flavors"].items():
            name = flavor["name"].keep().name()
            if name in owner.quotas:
                raise flavor["name"].error("a flavor that is listed only once")
            own = owner.quotas[name] = {}
            for entry in flavor["resources"].items():
                if not (resource := entry["name"].keep().text()) or resource in own:
                    raise entry["name"].error("a resource that is listed only once")
                if (nominal := entry["nominalQuota"].quantity()) is None:
                    raise entry["nominalQuota"].error("a quantity")
                limits = (entry[key].quantity() for key in ("borrowingLimit", "lendingLimit"))
                own[resource] = Limits(entry, nominal, *limits)
            if odd := sorted(covered ^ own.keys()):
                message = f"its resources and coveredResources differ in {listing(odd)}, which Kueue refuses"
                flavor.note("broken", message)
            if name not in flavors and item.kind == "ClusterQueue":
                message = (
                    f"there is no ResourceFlavor {name}, so the queue admits nothing. Its tenant is held"
                )
                flavor["name"].note("broken", message)
                owner.stopped = True
    return owner


def read_behaviour(queue: QuotaOwner, item: Item) -> None:
    """Notes how admission and preemption change for a queue that becomes a tenant's."""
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
            message = (
                "work no longer waits for these checks. For a ProvisioningRequest, give the Cluster the add-on "
                "cluster-autoscaler, and name the class as autoscale.provisioningClass of the Hardware"
            )
            checks.drop(message, "widened")
    queue.stopped |= is_stopped(item)


def is_stopped(item: Item) -> bool:
    policy = item.spec["stopPolicy"].keep()
    if policy.choice("None", "Hold", "HoldAndDrain") == "HoldAndDrain":
        policy.note("changed", "HoldAndDrain becomes state: held, which leaves running work alone")
    return policy.text().startswith("Hold")


def read_weight(item: Item) -> float | None:
    """Returns the fair-sharing weight. Returns None for the default, and for one that a source cannot express."""
    written = item.spec["fairSharing"]["weight"]
    if not (weight := written.quantity()) or weight > 10**6 * UNIT:
        return None
    written.keep()
    return None if weight == UNIT else weight / UNIT if weight % UNIT else weight // UNIT
