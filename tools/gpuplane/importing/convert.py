"""Converts the input's objects into a proposal. `convert` lists the steps."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy

from gpuplane.gate.capacity import guarantees
from gpuplane.importing import platform
from gpuplane.importing.autoscaling import flavors_with_checks, sign_of_autoscaling
from gpuplane.importing.differences import compare_borrowing, compare_quotas
from gpuplane.importing.files import proposed_files
from gpuplane.importing.hardware import propose_hardware
from gpuplane.importing.hierarchy import Hierarchy
from gpuplane.importing.nodes import read_node
from gpuplane.importing.objects import Item, report_unhandled
from gpuplane.importing.offers import read_pools
from gpuplane.importing.queues import read_quota_tree
from gpuplane.importing.results import Destination, ObjectOutcome, Proposal
from gpuplane.importing.tenants import propose_tenants
from gpuplane.load.overlay import OverlayTree
from gpuplane.load.platform import load_platform
from gpuplane.model import labels
from gpuplane.model.errors import RefusalError
from gpuplane.model.findings import Finding
from gpuplane.model.platform import Platform
from gpuplane.model.quantities import total


def convert(items: Sequence[Item], to: Destination, input_name: str) -> Proposal:
    """Returns the sources that the objects become, with a note for each difference. `input_name` is for messages."""
    of = _by_kind(items, to.env)
    flavors, topologies, namespaces = (
        {item.name: item for item in of[kind]} for kind in ("ResourceFlavor", "Topology", "Namespace")
    )
    out, nodes = Proposal(), list(map(read_node, of["Node"]))
    queues, cohorts = read_quota_tree(of["ClusterQueue"], of["Cohort"], flavors)
    pools = read_pools([*queues, *cohorts], flavors, nodes, to)
    offers = [offer for pool in pools for offer in pool.offers]
    checked = flavors_with_checks(queues)
    for pool in pools:
        propose_hardware(pool, topologies, sign_of_autoscaling(pool, checked, bool(nodes)), out)
    hierarchy = Hierarchy(offers, to.env, out)
    hierarchy.arrange(queues, cohorts, of["LocalQueue"], namespaces)
    platform.propose_environment(hierarchy.spare, to, out)
    platform.propose_departments(hierarchy.groups.values(), to, out)
    propose_tenants(hierarchy.teams.values(), namespaces, to, out)
    platform.propose_priorities(of["WorkloadPriorityClass"], to, out)

    draft = deepcopy(out)
    platform.propose_cluster(pools, nodes, {}, to, draft)
    # The draft is really loaded, so that the numbers which are compared are the compiler's own.
    tree = OverlayTree(to.sources.tree, proposed_files(draft, to.sources.tree))
    after, findings = load_platform(tree, to.sources.catalogue)
    refuse_errors(findings, f"{input_name} cannot be turned into sources, so nothing was written")
    platform.propose_cluster(pools, nodes, _nodes_needed(after, to.cluster), to, out)

    for owner in (*queues, *cohorts):
        if owner.item and owner.item.became:
            compare_quotas(owner, owner.item.spec["resourceGroups"], offers, after)
        elif owner.item and () not in owner.item.handled:
            owner.item.root.drop("it has no quota of GPUs, cores or memory")
    compare_borrowing(hierarchy.teams.values(), offers, after, to, out)
    for item in items:
        report_unhandled(item)
    out.notes = list(dict.fromkeys([*(note for item in items for note in item.notes), *out.notes]))
    for item in items:
        out.outcomes.append(ObjectOutcome(item.subject, item.file, list(dict.fromkeys(item.became))))
    return out


def _by_kind(items: Sequence[Item], env: str) -> dict[str, list[Item]]:
    """Groups the objects by kind, and drops those that gpuplane rendered for another environment."""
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
    """Raises RefusalError with the first few errors, if there are any."""
    if errors := [finding for finding in findings if finding.severity == "error"]:
        lines = [f"{error.origin.file}: {error.message}" for error in errors[:10]]
        raise RefusalError("\n".join([f"{problem}:", *lines]))


def _nodes_needed(platform: Platform, name: str) -> dict[str, int]:
    """Returns the fewest nodes of each Hardware that cover all the guarantees in a cluster."""
    cluster, needed = platform.clusters[name], dict[str, int]()
    for hardware in map(platform.hardware.__getitem__, cluster.nodes):
        by_env = guarantees(hardware.name, cluster, platform).values()
        wanted = total(amounts for owners in by_env for amounts in owners.values())
        counts = (-(-amount // hardware.node[resource]) for resource, amount in wanted.items() if amount)
        needed[hardware.pool] = max([needed.get(hardware.pool, 0), *counts])
    return needed
