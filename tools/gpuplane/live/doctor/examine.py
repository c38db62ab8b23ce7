"""`doctor` compares the working tree's declarations with the real clusters. It only reads."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gpuplane.cluster.connections import Connection, Selection, connect
from gpuplane.cluster.errors import ForbiddenError
from gpuplane.compile.operators import operator_manifests
from gpuplane.live.doctor import capacity, kueue, members, nodes, software
from gpuplane.live.doctor.results import Checkup, Unchecked
from gpuplane.live.doctor.subject import Results, Subject
from gpuplane.load.folder import FolderTree
from gpuplane.load.positions import located
from gpuplane.model.catalogue import KINDS_FILE
from gpuplane.model.errors import RefusalError
from gpuplane.model.findings import Finding
from gpuplane.pipeline.sources import Sources, read_sources

_CHECKS: dict[str, Callable[[Subject], Results]] = {
    "version": software.version,
    "kinds": software.kinds,
    "storage-classes": software.storage,
    "node-counts": nodes.counts,
    "node-labels": nodes.labels,
    "node-taints": nodes.taints,
    "allocatable": capacity.allocatable,
    "daemon-sets": capacity.daemons,
    "devices": capacity.devices,
    "unknown-nodes": capacity.undescribed,
    "gpu-operator": software.gpu_operator,
    "kueue-settings": kueue.settings,
    "queues": kueue.queues,
    "unqueued-pods": capacity.unqueued,
    "uncounted-pods": kueue.uncounted,
    "member-limits": members.limits,
}


def examine(root: Path, selection: Selection) -> list[Checkup]:
    """Runs every check on each selected cluster."""
    sources = read_sources(FolderTree(root))
    if KINDS_FILE in sources.catalogue.broken:
        raise RefusalError(
            f"{KINDS_FILE} has errors, so the kinds to look for are not known. Run gpuplane check."
        )
    return [
        _checkup(sources, selection.env, connection) for connection in connect(sources.platform, selection)
    ]


def _checkup(sources: Sources, env_name: str, connection: Connection) -> Checkup:
    platform, catalogue, cluster = sources.platform, sources.catalogue, connection.cluster
    env = platform.environments[env_name]
    # Every environment depends on the operators' settings, whether or not it is the one that renders them.
    with_settings = replace(cluster, settings_from=env.name, kueue=cluster.kueue or {})
    manifests, client = operator_manifests(env, with_settings, platform, catalogue), connection.client
    settings = [body for manifest in manifests for body in manifest.objects]
    subject = Subject(platform, catalogue, env, cluster, client, client.api_versions(), settings)
    findings: list[Finding] = []
    unchecked: list[Unchecked] = []
    passed = []
    for name, check in _CHECKS.items():
        before = len(findings), len(unchecked)
        try:
            for result in check(subject):
                if isinstance(result, Finding):
                    findings.append(replace(result, envs=(env.name,)))
                else:
                    unchecked.append(Unchecked(name, result))
        except ForbiddenError as error:
            unchecked.append(Unchecked(name, error.detail, forbidden=True))
        if before == (len(findings), len(unchecked)):
            passed.append(name)
    return Checkup(cluster.name, connection.context, located(sources.tree, findings), passed, unchecked)
