"""`doctor` compares the working tree's declarations with the real clusters. It only reads, and makes dry runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache, partial
from pathlib import Path

import yaml

from gpuplane.cluster.connections import Connection, Selection, connect
from gpuplane.cluster.errors import ForbiddenError
from gpuplane.compile.operators import operator_manifests
from gpuplane.live.doctor import (
    capacity,
    guard,
    health,
    kueue,
    managed,
    members,
    nodes,
    pods,
    queues,
    runtimes,
    software,
    versions,
)
from gpuplane.live.doctor.installation import CONFIG_FILE, CONFIG_MAP
from gpuplane.live.doctor.obstacles.results import TenantPods
from gpuplane.live.doctor.obstacles.samples import tenant_pods
from gpuplane.live.doctor.results import Checkup, Unchecked
from gpuplane.live.doctor.subject import Results, Subject, UnknownError
from gpuplane.live.objects import name_of
from gpuplane.load.folder import FolderTree
from gpuplane.load.positions import located
from gpuplane.model.catalogue import KINDS_FILE
from gpuplane.model.errors import GpuplaneError, RefusalError
from gpuplane.model.findings import Finding
from gpuplane.model.tree import SourceTree
from gpuplane.pipeline.sources import Sources, read_sources
from gpuplane.workspace.checkout import published_in

_CHECKS: dict[str, Callable[[Subject], Results]] = {
    "version": software.version,
    "kueue-version": versions.kueue,
    "add-on-versions": versions.addons,
    "argo-cd-version": versions.argocd,
    "kinds": software.kinds,
    "storage-classes": software.storage,
    "storage-nodes": software.storage_nodes,
    "runtime-classes": runtimes.classes,
    "node-counts": nodes.counts,
    "node-health": health.unavailable,
    "node-labels": nodes.labels,
    "node-taints": nodes.taints,
    "allocatable": capacity.allocatable,
    "daemon-sets": capacity.daemons,
    "devices": capacity.devices,
    "unknown-nodes": capacity.undescribed,
    "gpu-operator": software.gpu_operator,
    "kueue-settings": kueue.settings,
    "kueue-namespaces": managed.selector,
    "kueue-webhooks": managed.webhooks,
    "pods": pods.admitted,
    "queues": queues.active,
    "unqueued-pods": capacity.unqueued,
    "uncounted-pods": queues.uncounted,
    "member-limits": members.limits,
    "guard": guard.in_force,
}


def examine(root: Path, selection: Selection, today: date) -> list[Checkup]:
    """Runs every check on each selected cluster."""
    sources = read_sources(FolderTree(root))
    if KINDS_FILE in sources.catalogue.broken:
        raise RefusalError(
            f"{KINDS_FILE} has errors, so the kinds to look for are not known. Run gpuplane check."
        )
    connections, env = connect(sources.platform, selection), selection.env
    if sources.platform.settings is None:
        raise RefusalError(
            "the Platform has errors, so what the clusters need is not known. Run gpuplane check."
        )

    @cache
    def render() -> Mapping[str, Sequence[TenantPods]] | GpuplaneError:
        names = [name for name, tenant in sources.platform.tenants.items() if tenant.quota.get(env)]
        try:
            return tenant_pods(sources, env, published_in(root, [env])[env], names, today)
        except GpuplaneError as error:
            return error

    def tenants(cluster: str) -> Sequence[TenantPods]:
        if isinstance(rendered := render(), GpuplaneError):
            raise UnknownError(f"the tenants' pods could not be rendered: {rendered}")
        return rendered.get(cluster, ())

    return [
        _checkup(_subject(sources, env, own, partial(tenants, own.cluster.name)), own, sources.tree)
        for own in connections
    ]


def _subject(
    sources: Sources, env_name: str, connection: Connection, tenants: Callable[[], Sequence[TenantPods]]
) -> Subject:
    platform, catalogue, cluster = sources.platform, sources.catalogue, connection.cluster
    env, client = platform.environments[env_name], connection.client
    # Every environment depends on the operators' settings, whether or not it is the one that renders them.
    with_settings = replace(cluster, settings_from=env.name, kueue=cluster.kueue or {})
    manifests = operator_manifests(env, with_settings, platform, catalogue)
    settings = [body for manifest in manifests for body in manifest.objects]
    [wanted] = (yaml.safe_load(body["data"][CONFIG_FILE]) for body in settings if name_of(body) == CONFIG_MAP)
    served, now = client.api_versions(), datetime.now(UTC)
    return Subject(platform, catalogue, env, cluster, client, served, settings, wanted, tenants, now)


def _checkup(subject: Subject, connection: Connection, tree: SourceTree) -> Checkup:
    findings: list[Finding] = []
    unchecked: list[Unchecked] = []
    passed = []
    for name, check in _CHECKS.items():
        before = len(findings), len(unchecked)
        try:
            for result in check(subject):
                if isinstance(result, Finding):
                    findings.append(replace(result, envs=(subject.env.name,)))
                else:
                    unchecked.append(Unchecked(name, result))
        except ForbiddenError as error:
            unchecked.append(Unchecked(name, error.detail, forbidden=True))
        except UnknownError as error:
            unchecked.append(Unchecked(name, str(error)))
        if before == (len(findings), len(unchecked)):
            passed.append(name)
    return Checkup(subject.cluster.name, connection.context, located(tree, findings), passed, unchecked)
