"""The one pipeline: load, compile and gate, for any source tree."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from gpuplane.compile.queues import shared_manifest
from gpuplane.gate.capacity import check_capacity
from gpuplane.gate.context import policy_context
from gpuplane.gate.names import check_namespaces
from gpuplane.gate.policy import inspect_policies, read_policies
from gpuplane.gate.waivers import check_waivers
from gpuplane.load.catalogue import KINDS_FILE, load_catalogue
from gpuplane.load.platform import load_platform
from gpuplane.load.positions import located
from gpuplane.model.capacity import Cohort
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.errors import UsageError
from gpuplane.model.findings import Finding, has_errors, merged, suggestion
from gpuplane.model.platform import Platform
from gpuplane.model.release import Published, PublishedRun
from gpuplane.model.tree import SourceTree, tenant_folders
from gpuplane.model.values import Json
from gpuplane.operations.inputs import Inputs
from gpuplane.operations.tenants import build_share
from gpuplane.operations.workers import cores, spread

# Each share pays for a start of cue and opa, and holds its objects in memory.
_SMALLEST_SHARE = 15
_LARGEST_SHARE = 250


@dataclass(frozen=True)
class Sources:
    """A source tree with the platform team's part of it read."""

    tree: SourceTree
    catalogue: Catalogue
    platform: Platform
    findings: list[Finding]

    def environments(self, wanted: Sequence[str] = ()) -> list[str]:
        """Those asked for, or all."""
        known = self.platform.environment_names
        for name in wanted if known else ():
            if known and name not in known:
                raise UsageError(f"there is no environment {name}; {suggestion(name, known, 'there are')}")
        return sorted(set(wanted or known or self.platform.environments))


@dataclass(frozen=True)
class Build:
    findings: list[Finding]
    files: dict[str, dict[str, bytes]]
    """By environment and path. With errors among the findings, some are missing or were refused."""
    contexts: Mapping[str, Json]
    runs: dict[tuple[str, str], dict[str, PublishedRun]]
    """By environment and tenant, then component."""
    tenants: int
    components: int
    objects: int

    @property
    def passed(self) -> bool:
        return not has_errors(self.findings)


def read_sources(tree: SourceTree) -> Sources:
    catalogue, findings = load_catalogue(tree)
    platform, more = load_platform(tree, catalogue)
    return Sources(tree, catalogue, platform, findings + more)


def build(
    sources: Sources,
    targets: Mapping[str, Published | None],
    today: date,
    *,
    tenants: Collection[str] | None = None,
    with_files: bool = True,
    opa_url: str | None = None,
) -> Build:
    """Builds the target environments, each against what it has published, for these tenants or all."""
    tree, catalogue, platform, settings = (
        sources.tree,
        sources.catalogue,
        sources.platform,
        sources.platform.settings,
    )
    findings = [*sources.findings, *check_capacity(platform), *check_namespaces(platform)]
    cohorts, contexts, shared = {}, {}, []
    if settings and KINDS_FILE not in catalogue.broken:
        for env in filter(None, map(platform.environments.get, targets)):
            cohorts[env.name] = Cohort(platform, env)
            contexts[env.name] = policy_context(env, platform, settings, catalogue, today)
            shared += [shared_manifest(env, cluster, platform, settings) for cluster in env.clusters]
    policies = read_policies(tree)
    inputs = Inputs(tree, catalogue, platform, policies, targets, cohorts, contexts, opa_url, with_files)

    names = [name for name in tenant_folders(tree) if tenants is None or name in tenants]
    count = _share_count(len(names))
    shares, inspection = spread(
        lambda index: build_share(inputs, names[index::count], shared if index == 0 else ()),
        range(count),
        meanwhile=lambda: inspect_policies(policies),
    )

    files: dict[str, dict[str, bytes]] = {env: {} for env in targets}
    for share in shares:
        findings += share.findings + (inspection.findings or share.policy_faults)
        for name, content in share.files.items():
            files[name].update(content)
    if not inspection.findings:
        findings += check_waivers(platform.waivers, inspection.rules, today)
    relevant = (each for each in findings if not each.envs or not targets.keys().isdisjoint(each.envs))
    return Build(
        findings=located(tree, merged(relevant)),
        files=files,
        contexts=contexts,
        runs={key: runs for share in shares for key, runs in share.runs.items()},
        tenants=len(names),
        components=sum(share.components for share in shares),
        objects=sum(share.objects for share in shares),
    )


def _share_count(tenants: int) -> int:
    """A multiple of the cores where there is enough to do, so that all finish together."""
    rounds = -(-tenants // (_LARGEST_SHARE * cores()))
    return max(1, min(rounds * cores(), tenants // _SMALLEST_SHARE))
