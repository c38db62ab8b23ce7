"""Refuses pods that could not attach their volumes, because of other pods or because of where they run.

Kueue does not look at volumes. It admits such a pod, which then reserves its quota and does not start.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpuplane.model import rules, topology
from gpuplane.model.claims import Claim, ClaimKey, EarlierReleases, claims_in, how_to_add_class
from gpuplane.model.findings import Finding, Origin, listing
from gpuplane.model.hardware import Hardware
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Cluster, Platform
from gpuplane.model.pods import PodSet, Workload
from gpuplane.model.rules import Severity

_ZONE = "topology.kubernetes.io/zone"


@dataclass(frozen=True)
class _Use:
    """The pods of one component that mount one claim."""

    manifest: Manifest
    claim: Claim
    pod_sets: Sequence[tuple[Workload, PodSet]]

    @classmethod
    def of(cls, manifest: Manifest, claim: Claim) -> "_Use":
        pairs = ((workload, pods) for workload in manifest.workloads for pods in workload.pod_sets)
        return cls(manifest, claim, [pair for pair in pairs if claim.name in pair[1].claims.values()])

    @property
    def pods(self) -> int:
        return sum(workload.max_replicas * pods.count for workload, pods in self.pod_sets)

    @property
    def is_permanent(self) -> bool:
        """Says whether it never lets go of the claim. Runs end, and a service may scale to zero."""
        return self.manifest.lifecycle == "service" and any(
            workload.min_replicas and not workload.kind.suspend for workload, _ in self.pod_sets
        )

    @property
    def is_placed_by_kueue(self) -> bool:
        return any(topology.is_requested(pods.template) for _, pods in self.pod_sets)

    @property
    def place(self) -> Origin:
        """Returns where its author named the volume, whose name can differ from the claim's."""
        workload, pods = self.pod_sets[0]
        names = [name for name, claim in pods.claims.items() if claim == self.claim.name]
        is_raw = self.manifest.component and self.manifest.component.raw_objects
        return self.manifest.find(self.claim.name if is_raw else names[-1], "volumes", workload.body)


def check_mounts(
    manifests: Sequence[Manifest], platform: Platform, earlier: EarlierReleases
) -> Iterator[Finding]:
    """Checks each claim of one tenant in one environment against all the pods that mount it."""
    claims = claims_in(manifests, platform.clusters)
    uses: dict[ClaimKey, list[_Use]] = {}
    for manifest in manifests if claims else ():
        for name in sorted({name for workload in manifest.workloads for name in workload.claims}):
            if (claim := claims.get((manifest.cluster, name))) and (use := _Use.of(manifest, claim)).pods:
                uses.setdefault((manifest.cluster, name), []).append(use)
    for (cluster, _), own in uses.items():
        if cluster and cluster in platform.clusters:
            yield from _ClaimCheck(own[0].claim, platform.clusters[cluster], platform, earlier).check(own)


@dataclass(frozen=True)
class _ClaimCheck:
    """Checks the users of one claim.

    A service that is already published in the same way gets only a warning: it may well be running.
    """

    claim: Claim
    cluster: Cluster
    platform: Platform
    earlier: EarlierReleases

    def check(self, uses: Sequence[_Use]) -> Iterator[Finding]:
        sharing = {}
        if self.claim.is_single_node and not self._are_on_one_node(uses):
            sharing = {id(use): finding for use, finding in self._check_sharing(uses)}
        for use in uses:
            if finding := self._check_listed_once(use) or sharing.get(id(use)) or self._check_nodes(use):
                yield finding

    def _hardware(self, use: _Use) -> Hardware | None:
        """Returns None for a published run whose hardware is no longer in the cluster."""
        name = use.pod_sets[0][0].hardware
        return self.platform.hardware[name] if name in self.cluster.nodes else None

    def _are_on_one_node(self, uses: Sequence[_Use]) -> bool:
        """Says whether all the pods can only be on the same node, where ReadWriteOnce lets them share a claim."""
        used = [hardware for use in uses if (hardware := self._hardware(use))]
        return (
            "ReadWriteOnce" in self.claim.modes
            and len({hardware.pool for hardware in used}) == 1
            and self.cluster.nodes[used[0].name] == 1
        )

    def _published(self, use: _Use) -> _Use | None:
        """Returns how the published version of a component uses the claim, if it does."""
        before = self.earlier.version_of(use.manifest)
        return found if before and (found := _Use.of(before, self.claim)).pods else None

    def _check_sharing(self, uses: Sequence[_Use]) -> Iterator[tuple[_Use, Finding]]:
        """Checks a claim that attaches to one node. A service has it for good, and runs take turns."""
        alone = []
        for use in uses:
            if use.pods == 1:
                alone.append(use)
                continue
            before = self._published(use)
            problem = f"{use.manifest.component_name} has {use.pods} pods"
            yield use, self._not_shared(use, problem, "", _severity(before and before.pods >= use.pods))
        if len(alone) < 2:
            return
        # Of several services, one that is published keeps the claim.
        first, *others = sorted(alone, key=lambda use: (not use.is_permanent, not self._published(use)))
        holder = first.manifest.component_name
        if first.is_permanent:
            for use in others:
                problem = f"the service {holder} never lets go of it, so {use.manifest.component_name} would not start"
                was_so = self._published(use) and self._published(first)
                yield use, self._not_shared(use, problem, "give each its own volume, or ", _severity(was_so))
            return
        # A published run may have ended long ago. Only new ones are known to start together.
        new = [use for use in alone if use.manifest.lifecycle == "run" and use.manifest.published is None]
        for use in new[1:]:
            problem = (
                f"{new[0].manifest.component_name} and {use.manifest.component_name} start together, "
                "so one may reserve its quota while it waits for the other to end"
            )
            yield use, self._not_shared(use, problem, "publish them one after the other, or ", "warning")

    def _not_shared(self, use: _Use, problem: str, way_out: str, severity: Severity) -> Finding:
        subject = f"volume {self.claim.name} attaches to one node at a time"
        help = f"{way_out}use a storage class whose accessMode is ReadWriteMany"
        if not self.claim.modes:
            subject = f"the claim {self.claim.name} is of an unknown class, so it may attach to only one node"
            help = self._how_to_state_class()
        return use.manifest.finding(
            rules.VOLUME_NOT_SHARED, f"{subject}, and {problem}", use.place, help, severity
        )

    def _how_to_state_class(self) -> str:
        step = "add storageClass beside its existingClaim"
        if classes := self.cluster.storage_classes:
            return (
                f"{step}, to say which class it has: {listing(sorted(classes))}. "
                f"For another, {how_to_add_class(self.cluster, 'NAME')}"
            )
        return f"{how_to_add_class(self.cluster, 'NAME')}. Then {step}, with that NAME"

    def _how_to_state_nodes(self) -> str:
        class_name, classes = self.claim.class_name, self.cluster.storage_classes
        keys = [key for key, declared in classes.items() if declared["className"] == class_name]
        where = (
            f"adds nodeLabels to {' and '.join(keys)} under"
            if keys
            else f"adds a class with className: {class_name} and nodeLabels to"
        )
        return (
            f"the platform team {where} storageClasses in {self.cluster.origin.file}: "
            f"{{{_ZONE}: ZONE}} to keep such pods in one zone, or {{}} if every node can attach its volumes"
        )

    def _check_listed_once(self, use: _Use) -> Finding | None:
        """Refuses a pod with two volumes for one claim. The kubelet mounts one, and waits for the other."""
        if all([*pods.claims.values()].count(self.claim.name) == 1 for _, pods in use.pod_sets):
            return None
        message = f"{use.manifest.component_name} mounts the claim {self.claim.name} as two volumes"
        help = "its pods would not start; mount it through one volume"
        return use.manifest.finding(
            rules.CANNOT_START, message, use.place, help, _severity(self._published(use))
        )

    def _check_nodes(self, use: _Use) -> Finding | None:
        """Checks that the pods can only go to nodes that can attach the claim.

        The scheduler sees to that by itself. But on hardware with a topology Kueue picks the node, from the pod's
        selector, affinity and tolerations only. See its pkg/cache/scheduler/tas_flavor_snapshot.go.
        """
        claim, who, hardware = self.claim, use.manifest.component_name, self._hardware(use)
        if hardware is None:
            return None
        for key, value in (claim.node_labels or {}).items():
            for _, pods in use.pod_sets:
                if (other := pods.template["spec"]["nodeSelector"].get(key, value)) != value:
                    cause = hardware.name if key in hardware.node_labels else "another of its volumes"
                    message = (
                        f"volume {claim.name} attaches only to nodes with {key}={value}, "
                        f"and {cause} keeps {who} on nodes with {other}"
                    )
                    help = "choose hardware and storage classes that are in the same place"
                    return use.manifest.finding(rules.VOLUME_OUT_OF_REACH, message, use.place, help)
        if claim.node_labels is not None or not claim.is_single_node or not use.is_placed_by_kueue:
            return None
        if self.cluster.nodes[hardware.name] == 1 or _ZONE in hardware.node_labels:
            return None
        message = (
            f"Kueue picks one of the {self.cluster.nodes[hardware.name]} {hardware.name} nodes for {who} "
            f"without looking at volumes, and {claim.name} may attach in only one zone"
        )
        help = self._how_to_state_nodes() if claim.class_name else self._how_to_state_class()
        before = self._published(use)
        severity = _severity(before and before.is_placed_by_kueue)
        return use.manifest.finding(rules.VOLUME_OUT_OF_REACH, message, use.place, help, severity)


def _severity(is_published_so: object) -> Severity:
    return "warning" if is_published_so else "error"
