"""The one pipeline: load, compile and gate, for any source tree."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

from gpuplane.engines.workers import spread
from gpuplane.gate.capacity import check_capacity
from gpuplane.gate.names import check_inheritance, check_namespaces
from gpuplane.gate.policy.inspection import Inspection, inspect_policies
from gpuplane.gate.policy.waivers import check_waivers
from gpuplane.load.positions import located
from gpuplane.model import rules
from gpuplane.model.findings import Finding, has_errors, merged
from gpuplane.model.release import PublishedState, TenantRelease
from gpuplane.model.tree import tenant_folders
from gpuplane.model.values import Json
from gpuplane.pipeline.batches import shared_out
from gpuplane.pipeline.footprint import Footprint
from gpuplane.pipeline.inputs import inputs_for
from gpuplane.pipeline.sources import Sources
from gpuplane.pipeline.steps import build_share
from gpuplane.write.progress import progress

T = TypeVar("T")


@dataclass(frozen=True)
class Build:
    findings: list[Finding]
    complete: bool
    """False if a fault of the platform, its catalogue or its policies kept the gate from judging."""
    unjudged: frozenset[str]
    """Tenants whose components were not judged, for want of a sound tenant.yaml."""
    files: dict[str, dict[str, bytes]]
    """By environment and path. With errors among the findings, some are missing or were refused."""
    contexts: Mapping[str, Json]
    states: dict[str, dict[str, TenantRelease]]
    """By environment and tenant."""
    tenants: int
    components: int
    objects: int
    footprints: Sequence[Footprint] = ()

    @property
    def passed(self) -> bool:
        return not has_errors(self.findings)


def build(
    sources: Sources,
    published: Mapping[str, PublishedState | None],
    today: date,
    *,
    tenants: Collection[str] | None = None,
    with_shared: bool = False,
    with_files: bool = True,
    with_footprints: bool = False,
    opa_url: str | None = None,
) -> Build:
    """Builds some environments, each against what it has published.

    With `tenants`, only those tenants' files are built, and they are the same as in a build of all.
    `with_shared` adds the files that belong to no tenant.
    """
    inputs = inputs_for(
        sources, published, today, with_files=with_files, with_footprints=with_footprints, opa_url=opa_url
    )
    tree, platform, targets, policies = inputs.tree, inputs.platform, inputs.targets, inputs.policies

    def across_tenants() -> tuple[Inspection, list[Finding]]:
        found = [
            *check_capacity(platform),
            *check_namespaces(platform),
            *check_inheritance(platform, published),
        ]
        return inspect_policies(policies, with_opa=bool(platform.waivers)), found

    names = [name for name in tenant_folders(tree) if tenants is None or name in tenants]
    parts = shared_out(tree, names)
    with progress("Building", len(names), "tenants") as advance:
        shares, aside = spread(
            lambda index: build_share(
                inputs, parts[index], with_shared=(tenants is None or with_shared) and index == 0
            ),
            range(len(parts)),
            meanwhile=across_tenants,
            done=lambda index: advance(len(parts[index])),
        )

    inspection, findings = aside
    faults = inspection.findings or [fault for share in shares for fault in share.policy_faults]
    # Policies that have judged objects without a fault are known to compile, which saves a run of OPA.
    if not platform.waivers and (faults or not any(share.objects for share in shares)):
        inspection = inspect_policies(policies)
        faults = inspection.findings or faults
    findings += [*sources.findings, *faults, *(finding for share in shares for finding in share.findings)]
    if not inspection.findings:
        findings += check_waivers(platform.waivers, inspection.rules, today)
    relevant = (each for each in findings if not each.envs or not published.keys().isdisjoint(each.envs))
    return Build(
        findings=located(tree, merged(relevant)),
        complete=bool(targets)
        and targets.keys() == published.keys()
        and not faults
        and not any(finding.rule == rules.CATALOGUE for finding in findings),
        unjudged=frozenset(names) - platform.tenants.keys(),
        files={env: _joined(share.files.get(env, {}) for share in shares) for env in published},
        states={env: _joined(share.states.get(env, {}) for share in shares) for env in published},
        contexts={
            env: target.context
            | {"published": _joined(share.published_runs.get(env, {}) for share in shares)}
            for env, target in targets.items()
        },
        tenants=len(names),
        components=sum(share.components for share in shares),
        objects=sum(share.objects for share in shares),
        footprints=[each for share in shares for each in share.footprints],
    )


def _joined(parts: Iterable[dict[str, T]]) -> dict[str, T]:
    return {key: value for part in parts for key, value in part.items()}
