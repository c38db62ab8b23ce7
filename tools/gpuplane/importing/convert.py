"""From the input's objects to a proposal."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy

from gpuplane.gate.capacity import promised
from gpuplane.importing import platform
from gpuplane.importing.differences import compare_quotas, compare_reach
from gpuplane.importing.files import proposed_files
from gpuplane.importing.hardware import propose_hardware
from gpuplane.importing.nodes import read_node
from gpuplane.importing.objects import Item, sweep
from gpuplane.importing.offers import read_pools
from gpuplane.importing.queues import read_holders
from gpuplane.importing.results import Account, Destination, Proposal
from gpuplane.importing.sharing import Sharing
from gpuplane.importing.tenants import propose_tenants
from gpuplane.load.overlay import OverlayTree
from gpuplane.load.platform import load_platform
from gpuplane.model import labels
from gpuplane.model.errors import RefusalError
from gpuplane.model.findings import Finding
from gpuplane.model.platform import Platform
from gpuplane.model.quantities import total


def convert(items: Sequence[Item], to: Destination, input_name: str) -> Proposal:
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
    # The draft is really loaded, so that the numbers which are compared are the compiler's own.
    tree = OverlayTree(to.sources.tree, proposed_files(draft, to.sources.tree))
    after, findings = load_platform(tree, to.sources.catalogue)
    refuse_errors(findings, f"{input_name} cannot be written as sources, and nothing was")
    platform.propose_cluster(pools, nodes, _nodes_needed(after, to.cluster), to, out)

    for holder in (*queues, *cohorts):
        if holder.item and holder.item.became:
            compare_quotas(holder, holder.item.spec["resourceGroups"], offers, after)
        elif holder.item and () not in holder.item.accounted:
            holder.item.root.drop("it has no quota of GPUs, cores or memory")
    compare_reach(sharing.teams.values(), offers, after, to, out)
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


def refuse_errors(findings: Sequence[Finding], problem: str) -> None:
    if errors := [f"{each.origin.file}: {each.message}" for each in findings if each.severity == "error"]:
        raise RefusalError("\n".join([f"{problem}:", *errors[:10]]))


def _nodes_needed(platform: Platform, name: str) -> dict[str, int]:
    cluster, needed = platform.clusters[name], dict[str, int]()
    for hardware in map(platform.hardware.__getitem__, cluster.nodes):
        by_env = promised(hardware.name, cluster, platform).values()
        wanted = total(amounts for holders in by_env for amounts in holders.values())
        counts = (-(-amount // hardware.node[resource]) for resource, amount in wanted.items() if amount)
        needed[hardware.pool] = max([needed.get(hardware.pool, 0), *counts])
    return needed
