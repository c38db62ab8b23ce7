"""Refusing work that could never run, judged from its rendered pods so that every type is covered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpuplane.gate.hardware import check_together, pod_misfit
from gpuplane.model import flavors, rules
from gpuplane.model.capacity import Cohort
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import Finding, Origin, listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Hardware, Tenant
from gpuplane.model.pods import PodSet, Workload
from gpuplane.model.quantities import Resources, less, readable, shortfall, times, total


def check_admission(
    manifests: Sequence[Manifest], tenant: Tenant, cohort: Cohort, catalogue: Catalogue
) -> Iterator[Finding]:
    """For one tenant in one environment."""
    for name in tenant.quota.get(cohort.env.name, ()):
        queue = _Queue(tenant, cohort, cohort.platform.hardware[name], catalogue)
        services, runs = [], []
        for manifest in manifests:
            if not (own := [workload for workload in manifest.workloads if workload.hardware == name]):
                continue
            if found := [finding for workload in own for finding in queue.check_pods(manifest, workload)]:
                yield from found
            elif manifest.lifecycle == "run" or all(workload.kind.suspend for workload in own):
                runs.append((manifest, total(workload.least for workload in own)))
            else:
                # One that scales to zero holds nothing, but must be able to come back.
                needs = total(each.least or each.replica for each in own)
                services.append((manifest, needs, total(each.least for each in own)))
        yield from queue.check_quota(services, runs)
    if tenant.held and any(manifest.workloads for manifest in manifests):
        message = f"{tenant.name} is held: no new run or replica of it is admitted"
        yield Finding(
            rules.TENANT_HELD, message, tenant.origin.at("spec", "state"), "", "warning", (cohort.env.name,)
        )


@dataclass(frozen=True)
class _Queue:
    tenant: Tenant
    cohort: Cohort
    hardware: Hardware
    catalogue: Catalogue

    def check_pods(self, manifest: Manifest, workload: Workload) -> Iterator[Finding]:
        for pods in workload.pod_sets:
            if finding := self._pod_finding(manifest, pods):
                yield finding
                return
        hardware, cluster = self.hardware, self.cohort.env.cluster_of(self.hardware.name)
        if finding := next(check_together(manifest, workload, hardware), None):
            yield finding
            return
        for pods in workload.pod_sets:
            count, nodes = pods.count * workload.min_replicas, cluster.nodes[hardware.name]
            fits, resource = min(
                ((has // pods.requests[n], n) for n, has in hardware.node.items() if n in pods.requests),
                key=lambda each: each[0],
                default=(count, ""),
            )
            # Where the sum is over the nodes' too, the quota has the better message.
            if count > fits * nodes and not shortfall(workload.least, times(hardware.node, nodes)):
                message = (
                    f"{manifest.component_name} needs {count} pods of "
                    f"{hardware.amount(resource, pods.requests[resource])} "
                    f"at once, and the {nodes} {hardware.name} nodes of {cluster.name} hold {fits * nodes}"
                )
                help = "ask for fewer, or for pods that divide a node evenly"
                yield manifest.finding(rules.GANG_TOO_LARGE, message, self._place(manifest, resource), help)

    def _pod_finding(self, manifest: Manifest, pods: PodSet) -> Finding | None:
        hardware, who, env = self.hardware, manifest.component_name, self.cohort.env
        queue = self.cohort.platform.queue_hardware(self.tenant, env, env.cluster_of(hardware.name))
        if finding := pod_misfit(manifest, pods, hardware, queue):
            return finding
        if resource := next((name for name in pods.requests if name not in hardware.node), None):
            message = f"{who} asks for {resource}, which the queue does not cover on {hardware.name}"
            help = (
                f"if its nodes have it, the platform team adds it to node.resources in {hardware.origin.file}"
            )
            return manifest.finding(rules.UNCOVERED_RESOURCE, message, manifest.find(resource, "type"), help)
        if resource := shortfall({name: pods.requests.get(name, 0) for name in hardware.node}, hardware.node):
            has = readable(resource, hardware.node[resource])
            message = (
                f"a pod of {who} needs {hardware.amount(resource, pods.requests[resource])}, "
                f"and one {hardware.name} node has {has}"
            )
            help = f"ask for at most {has} for each pod"
            return manifest.finding(rules.POD_TOO_LARGE, message, self._place(manifest, resource), help)
        assignable = [each.name for each in queue if flavors.can_assign(pods.template["spec"], each)]
        if assignable != [hardware.name]:
            message = f"{who} is placed on {hardware.name}, but its pods' node selection matches {listing(assignable)}"
            return manifest.finding(rules.AMBIGUOUS_FLAVOR, message, manifest.at("hardware"))
        return None

    def check_quota(
        self,
        services: Sequence[tuple[Manifest, Resources, Resources]],
        runs: Sequence[tuple[Manifest, Resources]],
    ) -> Iterator[Finding]:
        quota = self.tenant.quota[self.cohort.env.name][self.hardware.name]
        holders: dict[str, Resources] = {}
        held: Resources = {}
        # Smallest first, so that the one which outgrew the guarantee is the one that is refused.
        for manifest, need, holds in sorted(
            services, key=lambda each: (not each[2], [each[1].get(n, 0) for n in self.hardware.node])
        ):
            if finding := self._exceeds(manifest, need, quota.guarantee, held, holders, borrowing=False):
                yield finding
            elif holds:
                holders[manifest.component_name], held = holds, total((held, holds))
        for manifest, need in runs:
            traits = filter(None, map(self.catalogue.traits.get, manifest.traits))
            borrowing = any(trait.borrows for trait in traits)
            limit = (
                self.cohort.most(quota, self.hardware.name, self.tenant.department)
                if borrowing
                else quota.guarantee
            )
            if finding := self._exceeds(manifest, need, limit, held, holders, borrowing=borrowing):
                yield finding

    def _exceeds(
        self,
        manifest: Manifest,
        need: Resources,
        limit: Resources,
        held: Resources,
        holders: dict[str, Resources],
        *,
        borrowing: bool,
    ) -> Finding | None:
        left, tenant, env = less(limit, held), self.tenant, self.cohort.env.name
        if not (resource := shortfall({name: need.get(name, 0) for name in self.hardware.node}, left)):
            return None
        available = readable(resource, left[resource])
        guarantee = tenant.quota[env][self.hardware.name].guarantee
        source = (
            f"{tenant.name} can get at most {available}, borrowing included"
            if borrowing
            else f"{tenant.name}'s guarantee leaves {available}"
        )
        wanted = self.hardware.amount(resource, need[resource])
        message = f"{manifest.component_name} needs {wanted} in {env}, and {source}"
        help = f"{tenant.name} has {readable(resource, guarantee[resource])}"
        if borrowing:
            help += f" and can borrow {readable(resource, limit[resource] - guarantee[resource])}"
        if shares := [
            f"{name} holds {readable(resource, each[resource])}"
            for name, each in holders.items()
            if resource in each
        ]:
            help += f", of which {listing(shares, 6)}"
        less_of_it = (
            f"for {available} or {'fewer' if resource == self.hardware.resource else 'less'}, or "
            if left[resource]
            else ""
        )
        help += f". Ask {less_of_it}for more quota in {tenant.origin.file}"
        return manifest.finding(rules.QUOTA_EXCEEDED, message, self._place(manifest, resource, need), help)

    def _place(self, manifest: Manifest, resource: str, need: Resources | None = None) -> Origin:
        """The line with the number that is most worth changing."""
        field = resource if resource in ("cpu", "memory") else "gpus"
        if need and any(workload.min_replicas > 1 for workload in manifest.workloads):
            return manifest.at("replicas", field, "gpus")
        return manifest.at(field, "gpus")
