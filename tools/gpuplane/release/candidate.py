"""Turns a request into a release: renders it, gates it, and fills in its `release.yaml`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date

from gpuplane import __version__
from gpuplane.gate.capacity import guarantees
from gpuplane.git.repository import Repository
from gpuplane.model.errors import RefusalError
from gpuplane.model.findings import Finding, platform_errors
from gpuplane.model.quantities import total
from gpuplane.model.release import ClusterRelease, PublishedState, Release, TenantRelease
from gpuplane.pipeline.build import build
from gpuplane.pipeline.renames import after_renames
from gpuplane.pipeline.sources import Sources, read_sources
from gpuplane.release.requests import ReleaseRequest, as_requested
from gpuplane.release.versions import Versions
from gpuplane.workspace.branches import EnvironmentBranches


@dataclass(frozen=True)
class ReleaseCandidate:
    """A release that is built, but not committed."""

    sources: Sources
    findings: list[Finding]
    release: Release | None = None
    """None if the gate refuses the platform itself."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    scope: frozenset[str] | None = None
    """The only tenants that were built, and that `files` covers. None if everything was built."""
    refused: frozenset[str] = frozenset()


def make_release(
    branches: EnvironmentBranches,
    env: str,
    request: ReleaseRequest,
    previous: PublishedState | None,
    tip: str | None,
    today: date,
    *,
    everything: bool = False,
) -> ReleaseCandidate:
    """Builds a request on top of the `previous` release, for a branch that is at `tip`.

    Only the tenants that can differ are built, unless `everything` is set. The same inputs give the same release,
    which lets `verify` replay it.
    """
    repository, before = branches.repository, previous.release if previous else None
    sources = read_sources(branches.tree_at(request.platform, request.tenants, request.kept_files))
    if (names := sources.platform.environment_names) and env not in names:
        raise RefusalError(
            f"the platform of commit {request.platform[:12]} has no environment {env}. "
            "Release a later one, starting with the environment that follows the main branch."
        )
    scope = None if everything or before is None else _scope(request, before, sources, today)
    if previous:
        previous = after_renames(previous, sources.platform)
        before = previous.release
    published = _published_state(repository, env, request, previous, today)
    result = build(sources, {env: published}, today, tenants=scope)
    result.findings = list(map(_with_way_out, result.findings))
    if not result.complete or platform_errors(result.findings):
        return ReleaseCandidate(sources, result.findings)

    output, tenants, versions = result.publishable[env], {}, Versions(branches, env, request.platform)
    # A folder without a tenant.yaml is no tenant.
    for name in sorted(request.tenants.keys() & sources.platform.tenants.keys()):
        own, wanted = published.release.tenant(name), request.tenants[name]
        pin = wanted.runs_pinned_until if name in published.pinned else None
        if scope is not None and name not in scope:
            entry = own
        elif name in output.refused:
            entry = replace(output.entries[name], refused=wanted.commit)
            entry = replace(entry, refused_components=wanted.components if wanted.commit else {})
            entry = replace(entry, runs_pinned_until=pin or entry.runs_pinned_until)
        else:
            entry = replace(output.entries[name], commit=wanted.commit, components=wanted.components)
            entry = replace(
                entry, rolled_back=versions.still_rolled_back(name, own, wanted), runs_pinned_until=pin
            )
        others = {**wanted.renamed_from, **own.renamed_from}
        tenants[name] = replace(entry, paused=wanted.paused, renamed_from=others)

    assert sources.platform.settings
    removed, withdrawn = _removed_and_withdrawn(repository, before, request, tenants) if before else ({}, {})
    release = Release(
        environment=env,
        version=__version__,
        date=today,
        previous=tip,
        platform=request.platform,
        kept_files=request.kept_files,
        rolled_back=request.rolled_back,
        argocd_namespace=sources.platform.settings.argocd_namespace,
        clusters=_clusters(sources, env) if scope is None else published.release.clusters,
        tenants=tenants,
        paused=request.paused,
        removed=removed,
        withdrawn=withdrawn,
    )
    return ReleaseCandidate(sources, result.findings, release, output.files, scope, output.refused)


def _with_way_out(finding: Finding) -> Finding:
    """Adds help to an error in a component from another commit, whose line nobody can edit."""
    if finding.severity != "error" or not finding.origin.file.startswith(f"tenants/{finding.tenant}@"):
        return finding
    way_out = "this version is from another commit than its tenant: change it on the main branch, or release it by name"
    return replace(finding, help="; ".join(filter(None, (finding.help, way_out))))


def _published_state(
    repository: Repository, env: str, request: ReleaseRequest, previous: PublishedState | None, today: date
) -> PublishedState:
    """Returns the state to build against, with the tenants whose runs and volumes stay pinned."""
    pinned = frozenset(
        name
        for name, entry in request.tenants.items()
        if entry.runs_pinned_until
        and not (entry.commit and repository.contains(entry.commit, entry.runs_pinned_until))
    )
    if previous is None:
        nothing = Release(env, __version__, today, request.platform, argocd_namespace="")
        return PublishedState(
            nothing, None, repository.files(None), repository.files(None), lambda: None, pinned
        )
    release = previous.release
    # A rollback may restore a removed tenant, which then needs its old namespace.
    if release.platform != request.platform and repository.contains(release.platform, request.platform):
        release = replace(release, removed={})
    return replace(previous, release=release, pinned=pinned)


def _scope(request: ReleaseRequest, before: Release, sources: Sources, today: date) -> frozenset[str] | None:
    """Returns the tenants whose files or findings can differ from the last release's, or None if any can."""
    if request.platform != before.platform or before.version != __version__:
        return None
    if request.kept_files != before.kept_files or before.tenants.keys() - request.tenants.keys():
        return None
    moved = (
        name
        for name, wanted in request.tenants.items()
        if replace(wanted, paused=False) != replace(as_requested(before.tenant(name)), paused=False)
        or (before.tenant(name).refused and not request.for_one_tenant)
    )
    expired = (waiver.tenant for waiver in sources.platform.waivers if before.date <= waiver.expires < today)
    return frozenset((*moved, *expired))


def _removed_and_withdrawn(
    repository: Repository, before: Release, request: ReleaseRequest, tenants: Mapping[str, TenantRelease]
) -> tuple[dict[str, str], dict[str, TenantRelease]]:
    """Returns the new values of `Release.removed` and `Release.withdrawn`."""
    left = {
        name: replace(
            request.withdrawn.get(name, TenantRelease()),
            runs_pinned_until=before.platform,
            namespaces=entry.namespaces,
        )
        for name, entry in before.tenants.items()
        if name not in tenants
    }
    removed, withdrawn = dict(before.removed), {}
    for name, entry in {**before.withdrawn, **left}.items():
        if name in tenants:
            continue
        if repository.contains(entry.runs_pinned_until or request.platform, request.platform):
            withdrawn[name] = entry
        else:
            removed |= dict.fromkeys(entry.namespaces, name)
    in_use = {namespace for entry in tenants.values() for namespace in entry.namespaces}
    return {namespace: name for namespace, name in removed.items() if namespace not in in_use}, withdrawn


def _clusters(sources: Sources, env: str) -> dict[str, ClusterRelease]:
    """Returns each of the environment's clusters, with what the environment has promised there."""
    clusters = {}
    for cluster in sources.platform.environments[env].clusters:
        totals = {
            name: total(guarantees(name, cluster, sources.platform)[env].values()) for name in cluster.nodes
        }
        nonzero = {hardware: amounts for hardware, amounts in totals.items() if amounts}
        clusters[cluster.name] = ClusterRelease(cluster.server, nonzero)
    return clusters
