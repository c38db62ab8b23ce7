"""Chooses how each service rolls. It surges if it can: a new pod starts before an old one stops."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from gpuplane.model import rules
from gpuplane.model.capacity import Cohort
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import Finding, listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Tenant
from gpuplane.model.pods import Workload
from gpuplane.model.quantities import Resources, less, readable, total
from gpuplane.model.values import Json, dig, ensure

_PARAMETER = "rollout"
_MOST_NAMED = 6


@dataclass(frozen=True)
class Rollout:
    """How one of a service's objects rolls."""

    manifest: Manifest
    workload: Workload
    obstacle: str | None
    """Why it does not surge, or None if it does."""
    can_choose: bool = False
    """Whether it would surge if its author asked for that."""


def choose_rollouts(
    manifests: Sequence[Manifest], tenant: Tenant, cohort: Cohort, catalogue: Catalogue
) -> list[Finding]:
    """Sets the rollout strategy of one tenant's services in one environment, where none is given.

    Returns a finding for each service that asks for a surge which could never start.
    """
    findings = {}
    for rollout in Rollouts(manifests, tenant, cohort, catalogue):
        manifest, workload, path = rollout.manifest, rollout.workload, rollout.workload.kind.rollout
        if manifest.published is not None:
            continue
        if rollout.obstacle and _asked_for(manifest) == "surge":
            message = f"{manifest.component_name} cannot surge in {manifest.env}: {rollout.obstacle}"
            help = "set rollout: replace, which stops an old pod first, or remove the cause"
            findings[manifest.path] = manifest.finding(
                rules.CANNOT_SURGE, message, manifest.at(_PARAMETER), help
            )
        if path and dig(workload.body, path, {}) == {}:
            # An object with a field of the wrong type is passed over. The schema check comes next, and refuses it.
            with suppress(TypeError, AttributeError):
                ensure(workload.body, *path).update(_strategy(rollout))
    return list(findings.values())


def _strategy(rollout: Rollout) -> Json:
    if rollout.obstacle is None:
        return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    if rollout.workload.max_replicas > 1:
        return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    # Unlike a rolling update, this waits until the old pod has released its quota.
    return {"type": "Recreate"}


def _asked_for(manifest: Manifest) -> str | None:
    return manifest.component.parameters.get(_PARAMETER) if manifest.component else None


class Rollouts:
    """The rollouts of one tenant's services in one environment.

    Unless its author chooses, a service surges only if the guarantee has room for one more replica with every service
    at its maximum and every run going. Otherwise the new pod would wait for the GPUs of the old one, or preempt a run.
    Runs with a trait that borrows do not count, as their authors have accepted preemption.
    """

    def __init__(
        self, manifests: Sequence[Manifest], tenant: Tenant, cohort: Cohort, catalogue: Catalogue
    ) -> None:
        self._tenant, self._cohort, self._quotas = tenant, cohort, tenant.quota.get(cohort.env.name, {})
        self._room = {name: quota.guarantee for name, quota in self._quotas.items()}
        self._reserved: dict[str, Resources] = {}
        self._holders: dict[str, dict[str, None]] = {name: {} for name in self._quotas}
        self._services: list[tuple[Manifest, Workload]] = []
        self._single_node: set[str] = set()
        for manifest in manifests:
            with suppress(TypeError):
                self._single_node.update(manifest.single_node_claims)
            for workload in manifest.workloads:
                if (name := workload.hardware) not in self._quotas:
                    continue
                if not catalogue.borrows(manifest.traits):
                    self._room[name] = less(self._room[name], workload.most)
                    self._holders[name][manifest.component_name] = None
                if workload.kind.rollout or workload.kind.replicas:
                    self._reserved[name] = total((self._reserved.get(name, {}), workload.least))
                    self._services.append((manifest, workload))

    def __iter__(self) -> Iterator[Rollout]:
        """Yields each rollout. One that surges takes its new pod's place out of the room that is left for the next."""
        room = dict(self._room)
        for manifest, workload in sorted(self._services, key=lambda pair: _asked_for(pair[0]) != "surge"):
            asked_for, name = _asked_for(manifest), workload.hardware
            hardware = self._cohort.platform.hardware[name]
            if asked_for == "replace":
                yield Rollout(manifest, workload, f"it has {_PARAMETER}: replace")
            elif obstacle := self._why_never(workload):
                yield Rollout(manifest, workload, obstacle)
            elif asked_for is None and (resource := hardware.lacking(workload.replica, room[name])):
                yield Rollout(
                    manifest, workload, self._why_not_now(manifest, workload, resource), can_choose=True
                )
            else:
                room[name] = less(room[name], workload.replica)
                yield Rollout(manifest, workload, None)

    def _why_never(self, workload: Workload) -> str | None:
        """Says why one more replica could not start even with no run going and every other tenant idle."""
        name, cohort = workload.hardware, self._cohort
        if not workload.kind.rollout:
            return f"a {workload.kind.kind} stops a replica before it starts the new one"
        with suppress(TypeError):  # The schema check comes next, and refuses a name that is not text.
            if claims := workload.claims & self._single_node:
                return f"only one node can mount its volume {listing(sorted(claims))}"
        hardware, running = cohort.platform.hardware[name], max(workload.min_replicas, 1)
        # A service that scales to zero reserves nothing, but it has a replica whenever it rolls.
        held = total((self._reserved[name], {} if workload.min_replicas else workload.replica))
        left = less(cohort.most(self._quotas[name], name, self._tenant.department), held)
        if resource := hardware.lacking(workload.replica, left):
            return (
                f"one more replica needs {hardware.amount(resource, workload.replica[resource])}, and the tenant's "
                f"services leave {readable(resource, max(0, left.get(resource, 0)))}, borrowing included"
            )
        nodes = cohort.env.cluster_of(name).nodes[name]
        if not workload.fits_on(hardware.node, nodes, running + 1):
            return f"the {nodes} {name} nodes have no room for {running + 1} of its replicas"
        return None

    def _why_not_now(self, manifest: Manifest, workload: Workload, resource: str) -> str:
        name = workload.hardware
        needs = self._cohort.platform.hardware[name].amount(resource, workload.replica[resource])
        guarantee = readable(resource, self._quotas[name].guarantee.get(resource, 0))
        others = (holder for holder in self._holders[name] if holder != manifest.component_name)
        named, count = list(islice(others, _MOST_NAMED)), len(self._holders[name]) - 1
        more = f" and {count - len(named)} more" if count > len(named) else ""
        beside = f" beside {', '.join(named)}{more}" if named else ""
        return f"one more replica needs {needs}, for which the guarantee of {guarantee} has no room{beside}"
