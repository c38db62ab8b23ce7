"""Turns the tree of cohorts and queues into an environment's spare capacity, departments and tenants."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from gpuplane.importing.amounts import Amount
from gpuplane.importing.names import source_name, unscoped
from gpuplane.importing.nodes import MEMORY_PER_CORE
from gpuplane.importing.objects import Item
from gpuplane.importing.offers import Offer
from gpuplane.importing.queue_users import Namespaces, queue_users
from gpuplane.importing.queues import QuotaOwner, is_stopped, read_behaviour, read_weight
from gpuplane.importing.results import Proposal
from gpuplane.model.findings import listing
from gpuplane.model.quantities import UNIT

Amounts = dict[str, Amount]
"""Quotas by Hardware."""


@dataclass(eq=False)
class NewDepartment:
    """A cohort, or a queue that several namespaces use, that becomes a Department."""

    name: str
    owner: QuotaOwner
    amounts: Amounts = field(default_factory=dict)
    parent: "NewDepartment | None" = None
    weight: float | None = None


@dataclass(eq=False)
class NewTenant:
    """A namespace and its queues, which become a Tenant in one environment."""

    namespace: str
    department: NewDepartment | None
    queues: list[QuotaOwner] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    """Its ClusterQueues and LocalQueues."""
    amounts: Amounts = field(default_factory=dict)
    in_cohort: bool = False
    """True if it is in a cohort, or in a queue that several namespaces use, which becomes a cohort."""
    held: bool = False
    strict: bool = False
    weight: float | None = None
    name: str = ""


@dataclass
class Hierarchy:
    offers: Sequence[Offer]
    env: str
    out: Proposal
    spare: Amounts = field(default_factory=dict)
    groups: dict[QuotaOwner, NewDepartment] = field(default_factory=dict)
    teams: dict[str, NewTenant] = field(default_factory=dict)

    def arrange(
        self,
        queues: Sequence[QuotaOwner],
        cohorts: Sequence[QuotaOwner],
        local_queues: Sequence[Item],
        namespaces: Mapping[str, Item],
    ) -> None:
        """Fills in `spare`, `groups` and `teams` from the input's queues and cohorts."""
        by_target: dict[str, list[Item]] = {queue.name: [] for queue in queues}
        for item in local_queues:
            if (target := item.spec["clusterQueue"].keep().text()) in by_target:
                by_target[target].append(item)
            else:
                item.root.drop(f"there is no ClusterQueue {target}", "broken")
        known = Namespaces(namespaces)
        users = [
            (queue, queue.item, queue_users(queue.item, by_target[queue.name], known))
            for queue in queues
            if queue.item
        ]
        roots = [cohort for cohort in cohorts if not cohort.parent]
        roots += [queue for queue, _, own in users if not queue.parent and len(own.namespaces) > 1]
        top = roots[0] if len(roots) == 1 else None
        for cohort in sorted(cohorts, key=lambda cohort: len(cohort.lineage)):
            self._add_cohort(cohort, top)
        # A team's own queue comes before one that it shares, and so decides its department.
        for queue, item, own in sorted(users, key=lambda user: len(user[2].namespaces)):
            if not own.namespaces:
                self._add_lender(queue, item)
                continue
            read_behaviour(queue, item)
            amounts, above = self._amounts(queue), self._above(queue)
            if shared := len(own.namespaces) > 1:
                message = (
                    f"{listing(own.namespaces)} shared it. Each becomes a tenant that has no guarantee and "
                    "borrows its quota. A service needs a guarantee, so divide it among them"
                )
                item.root.note("changed", message)
                above = self._add_cohort(queue, top)
                amounts = {
                    name: Amount(None if amount.gpus is None else 0) for name, amount in amounts.items()
                }
            elif not queue.parent and amounts != _isolated(amounts):
                amounts = _isolated(amounts)
                item.root.note("changed", "it is in no cohort, so its GPUs get borrow: 0 and lend: 0")
            for namespace, locals_ in own.namespaces.items():
                team = self.teams.setdefault(namespace or item.subject, NewTenant(namespace, above))
                stopped = [is_stopped(local) for local in locals_]
                if any(stopped) and not all(stopped):
                    locals_[stopped.index(True)].root.note("changed", "it now stops the whole tenant")
                team.held |= queue.stopped or not own.admitted or any(stopped)
                _join(team, queue, item, amounts if team.department is above else _isolated(amounts), shared)
                team.items += locals_

    def _above(self, owner: QuotaOwner) -> NewDepartment | None:
        return self.groups.get(owner.parent) if owner.parent else None

    def _add_cohort(self, owner: QuotaOwner, top: QuotaOwner | None) -> NewDepartment | None:
        amounts, item = self._amounts(owner), owner.item
        has_limits = any(amount.borrow is not None or amount.lend is not None for amount in amounts.values())
        if item and has_limits and not owner.parent:
            item.root.note("lost", "its limits on borrowing and lending do nothing, with no cohort above it")
        if owner is top:
            if not (item and item.rendered_for):
                message = f"its top cohort, gpuplane.{self.env}, takes the place of {owner.name}"
                self.out.note("changed", f"Environment {self.env}", message)
            self._add_spare(None, amounts, owner)
            return None
        taken = {"gpuplane", *(other.name for other in self.groups.values())}
        group = NewDepartment(source_name(unscoped(item) if item else owner.name, taken), owner)
        group.parent, group.weight = self._above(owner), read_weight(item) if item else None
        self.groups[owner] = group
        if not owner.parent:
            group.amounts = {offer.name: Amount(0, 0, 0) for offer in self.offers if offer.resource}
            message = f"the cohort {owner.name} is one of several, and borrow: 0 and lend: 0 keep it apart"
            self.out.note("changed", f"Department {group.name}", message)
        else:
            group.amounts = {
                name: replace(amount, gpus=0) for name, amount in amounts.items() if amount.gpus is not None
            }
        self._add_spare(group, amounts, owner)
        return group

    def _add_lender(self, queue: QuotaOwner, item: Item) -> None:
        """Adds the quota of a queue that admits nobody to the spare capacity."""
        if not queue.parent or queue.stopped or is_stopped(item):
            item.root.drop("it neither admits nor lends anything")
            return
        lent = {
            name: amount if amount.lend is None else replace(amount, gpus=amount.lend)
            for name, amount in self._amounts(queue).items()
        }
        self._add_spare(self._above(queue), lent, queue)
        for key in ("preemption", "flavorFungibility", "queueingStrategy"):
            if item.spec[key].value:
                item.spec[key].drop("it does nothing in a queue that admits nobody")

    def _add_spare(self, group: NewDepartment | None, amounts: Amounts, owner: QuotaOwner) -> None:
        """Adds spare capacity to a department or the environment. Spare cores always go to the environment."""
        for name, amount in amounts.items():
            if amount.is_empty:
                continue
            own = group.amounts if group and amount.gpus else self.spare
            before = own.get(name, Amount(amount.gpus and 0))
            own[name] = replace(before + amount, borrow=before.borrow, lend=before.lend)
        if owner.item:
            owner.item.became.append(f"Department {group.name}" if group else f"Environment {self.env}")

    def _amounts(self, owner: QuotaOwner) -> Amounts:
        """Returns the quotas of a queue or cohort, in the order in which Kueue tries the flavors."""
        amounts = {}
        for flavor, own in owner.quotas.items():
            for offer in (offer for offer in self.offers if offer.flavor == flavor):
                if not offer.resource and own.keys() & {"cpu", "memory"}:
                    cpu = own["cpu"].nominal if "cpu" in own else own["memory"].nominal // MEMORY_PER_CORE
                    memory = own["memory"].nominal if "memory" in own else cpu * MEMORY_PER_CORE
                    amounts[offer.name] = Amount(cpu=cpu, memory=memory)
                elif offer.resource and (limits := own.get(offer.resource)):
                    lend = limits.lend
                    if lend and owner.item and owner.item.kind == "ClusterQueue" and lend > limits.nominal:
                        message = "it exceeds the quota, which Kueue refuses"
                        limits.field["lendingLimit"].note("broken", message)
                        lend = limits.nominal
                    borrow = limits.borrow and limits.borrow // UNIT
                    amounts[offer.name] = Amount(limits.nominal // UNIT, borrow, lend and lend // UNIT)
        return amounts


def _isolated(amounts: Amounts) -> Amounts:
    """Returns the quotas with no borrowing or lending of GPUs."""
    return {
        name: amount if amount.gpus is None else Amount(amount.gpus, 0, 0) for name, amount in amounts.items()
    }


def _join(team: NewTenant, queue: QuotaOwner, item: Item, amounts: Amounts, shared: bool) -> None:
    """Adds a ClusterQueue and its quotas to a tenant."""
    strict = item.spec["queueingStrategy"].choice("BestEffortFIFO", "StrictFIFO") == "StrictFIFO"
    if team.queues:
        message = (
            f"{team.namespace} also has {team.queues[0].name}, and a tenant has one queue. Their quotas are added, "
            "and if either is stopped, the tenant is held. Quota from another cohort gets borrow: 0 and lend: 0"
        )
        item.root.note("changed", message)
    else:
        team.strict, team.weight = strict, None if shared else read_weight(item)
    if strict == team.strict:
        item.spec["queueingStrategy"].keep()
    team.in_cohort |= shared or queue.parent is not None
    team.queues.append(queue)
    team.items.append(item)
    for name, amount in amounts.items():
        team.amounts[name] = team.amounts[name] + amount if name in team.amounts else amount
