"""Refuses work that Kueue could never admit, or that no node could run.

It reads the rendered pods, so it covers every type. The checks of flavors and quota predict `findFlavorForPodSets`
and `fitsResourceQuota` in Kueue's pkg/scheduler/flavorassigner/flavorassigner.go.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

from gpuplane.gate.clouds.autoscaling import check_provisioning
from gpuplane.gate.clouds.openshift import check_constraint
from gpuplane.gate.hardware import check_pod_features, check_topology_size
from gpuplane.gate.node_fit import Shape, could_fit
from gpuplane.model import flavors, rules
from gpuplane.model.capacity import Cohort
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.components import SIZE_FIELDS
from gpuplane.model.findings import Finding, Origin, listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Hardware, Tenant
from gpuplane.model.pods import PodSet, Workload
from gpuplane.model.quantities import Resources, less, readable, shortfall, times, total

_Run = tuple[Manifest, Resources]
"""A run, and what it needs."""
_Service = tuple[Manifest, Resources, Resources]
"""A service, what it needs, and what it reserves at all times."""


def check_admission(
    manifests: Sequence[Manifest], tenant: Tenant, cohort: Cohort, catalogue: Catalogue
) -> Iterator[Finding]:
    """Checks that one tenant's work in one environment fits the nodes and the tenant's quota."""
    for name in tenant.quota.get(cohort.env.name, ()):
        queue = _Queue(tenant, cohort, cohort.platform.hardware[name], catalogue)
        services, runs = [], []
        for manifest in manifests:
            if not (own := [workload for workload in manifest.workloads if workload.hardware == name]):
                continue
            if found := [finding for workload in own for finding in queue.check_pods(manifest, workload)]:
                yield from found
            elif is_queued_run(manifest):
                runs.append((manifest, total(workload.least for workload in own)))
            else:
                # A service that scales to zero reserves nothing, but one replica must fit.
                need = total(workload.least or workload.replica for workload in own)
                services.append((manifest, need, total(workload.least for workload in own)))
        yield from queue.check_quota(services, runs)
    if tenant.held and any(manifest.workloads for manifest in manifests):
        message = f"{tenant.name} is held: no new run or replica of it is admitted"
        place = tenant.origin.at("spec", "state")
        yield Finding(rules.TENANT_HELD, message, place, "", "warning", (cohort.env.name,))


def is_queued_run(manifest: Manifest) -> bool:
    """Says whether its pods give their quota back when they end, as those of a run or a schedule do."""
    return manifest.lifecycle == "run" or all(workload.kind.suspend for workload in manifest.workloads)


@dataclass(frozen=True)
class _Queue:
    """One hardware in one tenant's queue."""

    tenant: Tenant
    cohort: Cohort
    hardware: Hardware
    catalogue: Catalogue

    def check_pods(self, manifest: Manifest, workload: Workload) -> Iterator[Finding]:
        """Checks that each pod fits a node, and then that all pods fit the cluster at once."""
        hardware, cluster = self.hardware, self.cohort.env.cluster_of(self.hardware.name)
        by_pod = (finding for pods in workload.pod_sets for finding in self._check_pod(manifest, pods))
        # Each check relies on those before it, so only the first finding is computed.
        together = chain(
            check_topology_size(manifest, workload, hardware),
            check_provisioning(manifest, workload, hardware, cluster),
            check_constraint(manifest, workload, cluster),
        )
        if first := next(chain(by_pod, together), None):
            yield first
            return
        for pods in workload.pod_sets:
            count, nodes = pods.count * workload.min_replicas, cluster.nodes[hardware.name]
            fits, resource = min(
                ((has // pods.requests[n], n) for n, has in hardware.node.items() if n in pods.requests),
                key=lambda pair: pair[0],
                default=(count, ""),
            )
            # If the total also exceeds what all nodes have, the quota check gives the better message.
            if count > fits * nodes and not shortfall(workload.least, times(hardware.node, nodes)):
                message = (
                    f"{manifest.component_name} needs {count} pods of "
                    f"{hardware.amount(resource, pods.requests[resource])} "
                    f"at once, and the {nodes} {hardware.name} nodes of {cluster.name} have room for {fits * nodes}"
                )
                help = "ask for fewer, or for pods that divide a node evenly"
                yield manifest.finding(rules.GANG_TOO_LARGE, message, self._place(manifest, resource), help)

    def _check_pod(self, manifest: Manifest, pods: PodSet) -> Iterator[Finding]:
        """Checks that one pod fits a node of this hardware, and that Kueue can give it only this flavor."""
        hardware, who, env = self.hardware, manifest.component_name, self.cohort.env
        queue = self.cohort.platform.queue_hardware(self.tenant, env, env.cluster_of(hardware.name))
        yield from check_pod_features(manifest, pods, hardware, queue)
        if resource := next((name for name in pods.requests if name not in hardware.node), None):
            message = f"{who} asks for {resource}, which the queue does not cover on {hardware.name}"
            help = (
                f"if its nodes have it, the platform team adds it to node.resources in {hardware.origin.file}"
            )
            field = SIZE_FIELDS.get(resource, "")
            is_written = manifest.component and field in manifest.component.parameters
            place = manifest.at(field) if is_written else manifest.find(resource, "type")
            yield manifest.finding(rules.UNCOVERED_RESOURCE, message, place, help)
        if resource := self._shortfall(pods.requests, hardware.node):
            needs = hardware.amount(resource, pods.requests[resource])
            has = readable(resource, hardware.node[resource])
            message = f"a pod of {who} needs {needs}, and one {hardware.name} node has {has}"
            most = readable(resource, hardware.node[resource] - self._overhead(resource))
            help = f"ask for at most {most} for each pod{self._overhead_note(resource)}"
            yield manifest.finding(rules.POD_TOO_LARGE, message, self._place(manifest, resource), help)
        assignable = [flavor.name for flavor in queue if flavors.can_assign(pods.template["spec"], flavor)]
        if assignable != [hardware.name]:
            message = f"{who} is placed on {hardware.name}, but its pods' node selection matches {listing(assignable)}"
            yield manifest.finding(rules.AMBIGUOUS_FLAVOR, message, manifest.at("hardware"))

    def _overhead(self, resource: str) -> int:
        runtime = self.cohort.env.cluster_of(self.hardware.name).runtime_of(self.hardware)
        return runtime.overhead.get(resource, 0) if runtime else 0

    def _overhead_note(self, resource: str) -> str:
        """Returns the end of a help, which says why pods need more than their author wrote."""
        amount = self._overhead(resource)
        return (
            f". Its RuntimeClass adds {self.hardware.amount(resource, amount)} to each pod" if amount else ""
        )

    def _shortfall(self, need: Resources, limit: Resources) -> str | None:
        """Returns the first of the node's resources of which there is too little."""
        return shortfall({name: need.get(name, 0) for name in self.hardware.node}, limit)

    def check_quota(self, services: Sequence[_Service], runs: Sequence[_Run]) -> Iterator[Finding]:
        """Checks that all services fit the guarantee together, and that each run fits in the rest.

        A run with a trait that borrows may also count on the most that the cohort can lend.
        """
        quota, node = self.tenant.quota[self.cohort.env.name][self.hardware.name], self.hardware.node
        reserved: dict[str, Resources] = {}
        used: Resources = {}
        permanent, passing = [], []
        # Smallest first, so that the one which outgrew the guarantee is the one that is refused.
        ordered = sorted(services, key=lambda item: (not item[2], [item[1].get(name, 0) for name in node]))
        for manifest, need, reserves in ordered:
            if finding := self._exceeds(manifest, need, quota.guarantee, used, reserved, borrowing=False):
                yield finding
            elif reserves:
                reserved[manifest.component_name], used = reserves, total((used, reserves))
                permanent.append(manifest)
            else:
                passing.append(manifest)
        for manifest, need in runs:
            limit = quota.guarantee
            if borrowing := self.catalogue.borrows(manifest.traits):
                limit = self.cohort.most(quota, self.hardware.name, self.tenant.department)
            if finding := self._exceeds(manifest, need, limit, used, reserved, borrowing=borrowing):
                yield finding
            else:
                passing.append(manifest)
        yield from self._check_nodes(permanent, passing)

    def _check_nodes(self, services: list[Manifest], others: Sequence[Manifest]) -> Iterator[Finding]:
        """Checks that the pods of all services fit the nodes at once, and that each of the others fits beside them.

        Quota is only a sum, and pods cannot be split between nodes. Runs take turns, so they are not added up.
        """
        name, node = self.hardware.name, tuple(self.hardware.node.values())
        nodes = self.cohort.env.cluster_of(name).nodes[name]

        @cache
        def fits(pods: frozenset[tuple[Shape, int]]) -> bool:
            return could_fit(dict(pods), node, nodes)

        def overflows(count: int) -> bool:
            return not fits(frozenset(self._pods(services[:count]).items()))

        while overflows(len(services)):
            index = bisect_left(range(len(services) + 1), True, key=overflows) - 1
            yield self._no_room(services.pop(index), services[:index])
        held = self._pods(services)
        for manifest in others:
            if not fits(frozenset((held + self._pods([manifest])).items())):
                yield self._no_room(manifest, services)

    def _pods(self, manifests: Sequence[Manifest]) -> Counter[Shape]:
        """Counts the pods of each shape at the fewest replicas, or at one replica for what scales to zero."""
        counts = Counter[Shape]()
        for manifest in manifests:
            own = [workload for workload in manifest.workloads if workload.hardware == self.hardware.name]
            sleeps = not any(workload.min_replicas for workload in own)
            for workload in own:
                for pods in workload.pod_sets:
                    shape = tuple(pods.requests.get(name, 0) for name in self.hardware.node)
                    counts[shape] += pods.count * (1 if sleeps else workload.min_replicas)
        return +counts

    def _no_room(self, manifest: Manifest, services: Sequence[Manifest]) -> Finding:
        hardware, cluster = self.hardware, self.cohort.env.cluster_of(self.hardware.name)
        nodes, together = cluster.nodes[hardware.name], self._pods([*services, manifest])

        def is_short(index: int) -> bool:
            sizes = Counter[Shape]()
            for shape, count in together.items():
                sizes[shape[index],] += count
            return not could_fit(sizes, (amounts[index],), nodes)

        # Where no resource is short by itself, the message has them all.
        names, amounts = list(hardware.node), list(hardware.node.values())
        short = [index for index in range(len(names)) if is_short(index)][:1] or range(len(names))

        def described(owner: Manifest) -> str:
            return " and ".join(
                f"{count} pod{'s' if count > 1 else ''} of "
                + ", ".join(hardware.amount(names[index], shape[index]) for index in short)
                for shape, count in self._pods([owner]).items()
            )

        message = (
            f"{manifest.component_name} needs {described(manifest)}, and the {nodes} {hardware.name} nodes of "
            f"{cluster.name} have no room for that"
            + (f" beside {self.tenant.name}'s services" if services else "")
        )
        held = listing((f"{service.component_name} has {described(service)}" for service in services), 6)
        help = (
            f"one node has {', '.join(hardware.amount(names[index], amounts[index]) for index in short)}"
            + (f"; {held}" if services else "")
            + ". Ask for fewer pods, or for pods that divide a node evenly"
        )
        return manifest.finding(rules.GANG_TOO_LARGE, message, self._place(manifest, names[short[0]]), help)

    def _exceeds(
        self,
        manifest: Manifest,
        need: Resources,
        limit: Resources,
        used: Resources,
        reserved: dict[str, Resources],
        *,
        borrowing: bool,
    ) -> Finding | None:
        """Returns a finding if `need` is more than `limit` minus `used`. `reserved` has `used` by service."""
        left, tenant, env = less(limit, used), self.tenant, self.cohort.env.name
        if not (resource := self._shortfall(need, left)):
            return None
        available = readable(resource, left[resource])
        guarantee = tenant.quota[env][self.hardware.name].guarantee
        source = f"{tenant.name}'s guarantee leaves {available}"
        help = f"{tenant.name} has {readable(resource, guarantee[resource])}"
        if borrowing:
            source = f"{tenant.name} can get at most {available}, borrowing included"
            help += f" and can borrow {readable(resource, limit[resource] - guarantee[resource])}"
        wanted = self.hardware.amount(resource, need[resource])
        message = f"{manifest.component_name} needs {wanted} in {env}, and {source}"
        if services := [
            f"{name} holds {readable(resource, amounts[resource])}"
            for name, amounts in reserved.items()
            if resource in amounts
        ]:
            help += f", of which {listing(services, 6)}"
        fewer = "fewer" if resource == self.hardware.resource else "less"
        for_less = f"for {available} or {fewer}, or " if left[resource] else ""
        help += f". Ask {for_less}for more quota in {tenant.origin.file}{self._overhead_note(resource)}"
        return manifest.finding(rules.QUOTA_EXCEEDED, message, self._place(manifest, resource, need), help)

    def _place(self, manifest: Manifest, resource: str, need: Resources | None = None) -> Origin:
        """Returns the place of the number that the author most likely needs to change."""
        field = SIZE_FIELDS.get(resource, "gpus")
        if need and any(workload.min_replicas > 1 for workload in manifest.workloads):
            return manifest.at("replicas", field, "gpus")
        return manifest.at(field, "gpus")
