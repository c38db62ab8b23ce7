"""Builds a source tree: runs the pipeline on its tenants in parallel batches, and checks the platform as a whole."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date

from gpuplane.engines.parallel import WORKER, parallel_map
from gpuplane.engines.processes import in_background
from gpuplane.gate.capacity import check_capacity
from gpuplane.gate.names import check_namespaces
from gpuplane.gate.policy.inspection import Inspection, inspect_policies
from gpuplane.gate.policy.waivers import check_waivers
from gpuplane.gate.submitting import check_submit_grants
from gpuplane.load.positions import located
from gpuplane.model import rules
from gpuplane.model.findings import Finding, merged, platform_errors
from gpuplane.model.release import PublishedState
from gpuplane.model.tree import tenant_folders
from gpuplane.pipeline.batch import Batch, load_batch
from gpuplane.pipeline.borrowing import check_borrowers
from gpuplane.pipeline.dividing import divide
from gpuplane.pipeline.inputs import BuildInputs
from gpuplane.pipeline.isolation import build_isolating
from gpuplane.pipeline.losses import check_losses
from gpuplane.pipeline.old_catalogue import with_upgrade_advice
from gpuplane.pipeline.queue_changes import check_takeovers
from gpuplane.pipeline.refused import publishable
from gpuplane.pipeline.removed_tenants import check_reused_names
from gpuplane.pipeline.results import Build, collect
from gpuplane.pipeline.sources import Sources
from gpuplane.pipeline.steps import run_pipeline
from gpuplane.write.progress import progress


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
    # The last check compares files with the published ones.
    with_files = with_files or any(published.values())
    inputs = BuildInputs(sources, published, today, opa_url, with_files, with_footprints)
    names = [name for name in tenant_folders(sources.tree) if tenants is None or name in tenants]
    batches, with_shared = divide(sources.tree, names), with_shared or tenants is None

    def build_batch(own: Sequence[str]) -> Build:
        return build_isolating(inputs, own, with_shared=with_shared and own is batches[0])

    with (
        in_background(WORKER, lambda: _check_platform(inputs)) as platform_check,
        progress("Building", len(names), "tenants") as advance,
    ):
        parts = parallel_map(build_batch, batches, done=lambda own: advance(len(own)))
        result = _combine(inputs, names, parts, *platform_check())
    # Errors in the platform hide tenants and files, which would show as lost.
    can_compare = result.complete and not platform_errors(result.findings)
    losses: list[Finding] = []
    for env, state in inputs.published.items():
        result.publishable[env] = publishable(result, env, state, sources.catalogue)
        if state and can_compare:
            losses += check_losses(sources, state, result.publishable[env], tenants)
    result.findings += located(sources.tree, merged(losses))
    return result


def build_tenant(inputs: BuildInputs, tenant: str) -> tuple[Build, Batch]:
    """Builds one tenant in this process. Returns the result, and the batch with what each step made."""
    with in_background(WORKER, lambda: _check_platform(inputs)) as platform_check:
        batch = run_pipeline(load_batch(inputs, [tenant]))
        return _combine(inputs, [tenant], [collect(batch)], *platform_check()), batch


def _check_platform(inputs: BuildInputs) -> tuple[Inspection, list[Finding]]:
    """Runs the checks that need no components."""
    platform = inputs.platform
    findings = [
        *check_capacity(platform),
        *check_namespaces(platform),
        *check_submit_grants(platform, inputs.policies),
        *check_reused_names(platform, inputs.published),
        *check_takeovers(platform, inputs.published, inputs.catalogue),
    ]
    return inspect_policies(inputs.policies, with_opa=bool(platform.waivers)), findings


def _combine(
    inputs: BuildInputs,
    tenants: Sequence[str],
    parts: Sequence[Build],
    inspection: Inspection,
    findings: list[Finding],
) -> Build:
    """Merges the batches' results with the platform's findings."""
    platform, envs = inputs.platform, inputs.published.keys()
    result = Build(tenants=len(tenants), unchecked=frozenset(tenants) - platform.tenants.keys())
    for part in parts:
        result.add(part)
    # Policies that have checked objects without an error are known to compile, which saves a run of OPA.
    if not platform.waivers and (inspection.findings or result.policy_errors or not result.objects):
        inspection = inspect_policies(inputs.policies)
    result.policy_errors = inspection.findings or result.policy_errors
    findings += [*inputs.sources.findings, *inputs.findings, *result.policy_errors, *result.findings]
    findings += check_borrowers(inputs, result.demands)
    if not inspection.findings:
        findings += check_waivers(platform.waivers, inspection.rules, inputs.today)
    relevant = (finding for finding in findings if not finding.envs or not envs.isdisjoint(finding.envs))
    result.findings = located(inputs.tree, with_upgrade_advice(merged(relevant), inputs.catalogue))
    is_broken = result.policy_errors or any(
        finding.rule == rules.CATALOGUE and not finding.tenant for finding in findings
    )
    result.complete = bool(envs) and inputs.environments.keys() == envs and not is_broken
    for name, environment in inputs.environments.items():
        result.contexts[name] = environment.context | {"published": result.published_names[name]}
    return result
