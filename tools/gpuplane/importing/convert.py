"""From the input's objects to a proposal."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy

from gpuplane.importing import platform
from gpuplane.importing.differences import compare_quotas, compare_reach
from gpuplane.importing.hardware import propose_hardware
from gpuplane.importing.nodes import read_node
from gpuplane.importing.objects import Item, sweep
from gpuplane.importing.offers import read_pools
from gpuplane.importing.queues import read_holders
from gpuplane.importing.results import Account, Destination, Proposal, Trial
from gpuplane.importing.sharing import Sharing
from gpuplane.importing.tenants import propose_tenants
from gpuplane.model import labels


def convert(items: Sequence[Item], to: Destination, try_out: Callable[[Proposal], Trial]) -> Proposal:
    """`try_out` loads a proposal, so that the numbers which are compared are the compiler's own."""
    of = _by_kind(items, to.env)
    flavors, topologies, namespaces = (
        {each.name: each for each in of[kind]} for kind in ("ResourceFlavor", "Topology", "Namespace")
    )
    out, nodes = Proposal(), list(map(read_node, of["Node"]))
    queues, cohorts = read_holders(of["ClusterQueue"], of["Cohort"], flavors)
    pools = read_pools([*queues, *cohorts], flavors, nodes, to)
    offers = [offer for pool in pools for offer in pool.offers]
    for pool in pools:
        propose_hardware(pool, topologies, out)
    sharing = Sharing(offers, to.env, out)
    sharing.arrange(queues, cohorts, of["LocalQueue"], namespaces)
    platform.propose_environment(sharing.spare, to, out)
    platform.propose_departments(sharing.groups.values(), to, out)
    propose_tenants(sharing.teams.values(), namespaces, to, out)
    platform.propose_priorities(of["WorkloadPriorityClass"], to, out)

    draft = deepcopy(out)
    platform.propose_cluster(pools, nodes, {}, to, draft)
    trial = try_out(draft)
    platform.propose_cluster(pools, nodes, trial.needed, to, out)

    for holder in (*queues, *cohorts):
        if holder.item and holder.item.became:
            compare_quotas(holder, holder.item.spec["resourceGroups"], offers, trial.platform)
        elif holder.item and () not in holder.item.accounted:
            holder.item.root.drop("it has no quota of GPUs, cores or memory")
    compare_reach(sharing.teams.values(), offers, trial.platform, to, out)
    for item in items:
        sweep(item)
    out.notes = list(dict.fromkeys([*(note for item in items for note in item.notes), *out.notes]))
    out.accounts = [Account(item.subject, item.file, list(dict.fromkeys(item.became))) for item in items]
    return out


def _by_kind(items: Sequence[Item], env: str) -> dict[str, list[Item]]:
    of = defaultdict(list)
    for item in items:
        if item.kind and item.rendered_for not in ("", env):
            item.root.drop(f"it belongs to the environment {item.rendered_for}")
            continue
        of[item.kind].append(item)
        if item.kind and item.rendered_for:
            item.labels[labels.MANAGED_BY].keep()
            item.labels[labels.ENVIRONMENT].keep()
    return of
