"""The tree of cohorts and queues as an environment's spare capacity, its departments and its teams."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from gpuplane.importing.amounts import Amount
from gpuplane.importing.audience import Namespaces, audience
from gpuplane.importing.names import source_name, unscoped
from gpuplane.importing.nodes import MEMORY_PER_CORE
from gpuplane.importing.objects import Item
from gpuplane.importing.offers import Offer
from gpuplane.importing.queues import Holder, is_stopped, read_behaviour, read_weight
from gpuplane.importing.results import Proposal
from gpuplane.model.findings import listing
from gpuplane.model.quantities import UNIT

Amounts = dict[str, Amount]
"""By Hardware."""


@dataclass(eq=False)
class Group:
    """A Department."""

    name: str
    holder: Holder
    amounts: Amounts = field(default_factory=dict)
    parent: "Group | None" = None
    weight: float | None = None


@dataclass(eq=False)
class Team:
    """A Tenant in one environment."""

    namespace: str
    department: Group | None
    queues: list[Holder] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    """Its ClusterQueues and LocalQueues."""
    amounts: Amounts = field(default_factory=dict)
    in_cohort: bool = False
    """Or in a shared queue, which becomes one."""
    held: bool = False
    strict: bool = False
    weight: float | None = None
    name: str = ""


@dataclass
class Sharing:
    offers: Sequence[Offer]
    env: str
    out: Proposal
    spare: Amounts = field(default_factory=dict)
    groups: dict[Holder, Group] = field(default_factory=dict)
    teams: dict[str, Team] = field(default_factory=dict)

    def arrange(
        self,
        queues: Sequence[Holder],
        cohorts: Sequence[Holder],
        local_queues: Sequence[Item],
        namespaces: Mapping[str, Item],
    ) -> None:
        pointing: dict[str, list[Item]] = {queue.name: [] for queue in queues}
        for item in local_queues:
            if (target := item.spec["clusterQueue"].keep().text()) in pointing:
                pointing[target].append(item)
            else:
                item.root.drop(f"there is no ClusterQueue {target}", "broken")
        known = Namespaces(namespaces)
        users = [
            (queue, queue.item, audience(queue.item, pointing[queue.name], known))
            for queue in queues
            if queue.item
        ]
        roots = [each for each in cohorts if not each.parent]
        roots += [queue for queue, _, own in users if not queue.parent and len(own.namespaces) > 1]
        top = roots[0] if len(roots) == 1 else None
        for cohort in sorted(cohorts, key=lambda each: len(each.line)):
            self._add_cohort(cohort, top)
        # A team's own queue comes before one that it shares, and so decides its department.
        for queue, item, own in sorted(users, key=lambda each: len(each[2].namespaces)):
            if not own.namespaces:
                self._add_lender(queue, item)
                continue
            read_behaviour(queue, item)
            amounts, above = self._amounts(queue), self._above(queue)
            if shared := len(own.namespaces) > 1:
                message = (
                    f"{listing(own.namespaces)} shared it. Each is a tenant that is guaranteed nothing and "
                    "borrows its quota. A service needs a guarantee, so divide it among them"
                )
                item.root.note("changed", message)
                above = self._add_cohort(queue, top)
                amounts = {name: Amount(None if each.gpus is None else 0) for name, each in amounts.items()}
            elif not queue.parent and amounts != _isolated(amounts):
                amounts = _isolated(amounts)
                item.root.note("changed", "it is in no cohort, so its GPUs get borrow: 0 and lend: 0")
            for namespace, locals_ in own.namespaces.items():
                team = self.teams.setdefault(namespace or item.subject, Team(namespace, above))
                stopped = [is_stopped(each) for each in locals_]
                if any(stopped) and not all(stopped):
                    locals_[stopped.index(True)].root.note("changed", "its hold now covers the whole tenant")
                team.held |= queue.held or not own.admitted or any(stopped)
                _join(team, queue, item, amounts if team.department is above else _isolated(amounts), shared)
                team.items += locals_

    def _above(self, holder: Holder) -> Group | None:
        return self.groups.get(holder.parent) if holder.parent else None

    def _add_cohort(self, holder: Holder, top: Holder | None) -> Group | None:
        amounts, item = self._amounts(holder), holder.item
        if (
            not holder.parent
            and item
            and any(a.borrow is not None or a.lend is not None for a in amounts.values())
        ):
            item.root.note("lost", "its limits on borrowing and lending do nothing, with no cohort above it")
        if holder is top:
            if not (item and item.rendered_for):
                message = f"its top cohort, gpuplane.{self.env}, takes the place of {holder.name}"
                self.out.note("changed", f"Environment {self.env}", message)
            self._add_spare(None, amounts, holder)
            return None
        taken = {"gpuplane", *(each.name for each in self.groups.values())}
        group = Group(source_name(unscoped(item) if item else holder.name, taken), holder)
        group.parent, group.weight = self._above(holder), read_weight(item) if item else None
        self.groups[holder] = group
        if not holder.parent:
            group.amounts = {each.name: Amount(0, 0, 0) for each in self.offers if each.resource}
            message = f"the cohort {holder.name} is one of several, and borrow: 0 and lend: 0 keep it apart"
            self.out.note("changed", f"Department {group.name}", message)
        else:
            group.amounts = {
                name: replace(each, gpus=0) for name, each in amounts.items() if each.gpus is not None
            }
        self._add_spare(group, amounts, holder)
        return group

    def _add_lender(self, queue: Holder, item: Item) -> None:
        if not queue.parent or queue.held or is_stopped(item):
            item.root.drop("it neither admits nor lends anything")
            return
        lent = {
            name: each if each.lend is None else replace(each, gpus=each.lend)
            for name, each in self._amounts(queue).items()
        }
        self._add_spare(self._above(queue), lent, queue)
        for key in ("preemption", "flavorFungibility", "queueingStrategy"):
            if item.spec[key].value:
                item.spec[key].drop("it does nothing in a queue that admits nobody")

    def _add_spare(self, group: Group | None, amounts: Amounts, holder: Holder) -> None:
        """A department has no spare cores, so those are the environment's."""
        for name, each in amounts.items():
            if each.is_empty:
                continue
            own = group.amounts if group and each.gpus else self.spare
            before = own.get(name, Amount(each.gpus and 0))
            own[name] = replace(before + each, borrow=before.borrow, lend=before.lend)
        if holder.item:
            holder.item.became.append(f"Department {group.name}" if group else f"Environment {self.env}")

    def _amounts(self, holder: Holder) -> Amounts:
        """In the order in which Kueue tries the flavors."""
        amounts = {}
        for flavor, own in holder.quotas.items():
            for offer in (each for each in self.offers if each.flavor == flavor):
                if not offer.resource and own.keys() & {"cpu", "memory"}:
                    cpu = own["cpu"].nominal if "cpu" in own else own["memory"].nominal // MEMORY_PER_CORE
                    memory = own["memory"].nominal if "memory" in own else cpu * MEMORY_PER_CORE
                    amounts[offer.name] = Amount(cpu=cpu, memory=memory)
                elif offer.resource and (limits := own.get(offer.resource)):
                    lend = limits.lend
                    if lend and holder.item and holder.item.kind == "ClusterQueue" and lend > limits.nominal:
                        limits.field["lendingLimit"].note(
                            "broken", "it exceeds the quota, which Kueue refuses"
                        )
                        lend = limits.nominal
                    borrow = limits.borrow and limits.borrow // UNIT
                    amounts[offer.name] = Amount(limits.nominal // UNIT, borrow, lend and lend // UNIT)
        return amounts


def _isolated(amounts: Amounts) -> Amounts:
    return {name: each if each.gpus is None else Amount(each.gpus, 0, 0) for name, each in amounts.items()}


def _join(team: Team, queue: Holder, item: Item, amounts: Amounts, shared: bool) -> None:
    strict = item.spec["queueingStrategy"].choice("BestEffortFIFO", "StrictFIFO") == "StrictFIFO"
    if team.queues:
        message = (
            f"{team.namespace} also has {team.queues[0].name}, and a tenant has one queue. Their quotas are added, "
            "and a hold of either holds both. From another cohort, nothing is borrowed or lent"
        )
        item.root.note("changed", message)
    else:
        team.strict, team.weight = strict, None if shared else read_weight(item)
    if strict == team.strict:
        item.spec["queueingStrategy"].keep()
    team.in_cohort |= shared or queue.parent is not None
    team.queues.append(queue)
    team.items.append(item)
    for name, each in amounts.items():
        team.amounts[name] = team.amounts[name] + each if name in team.amounts else each
