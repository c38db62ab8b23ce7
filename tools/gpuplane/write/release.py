"""Writing `release.yaml`, and the message of its commit."""

from collections.abc import Sequence

from gpuplane.model.findings import listing
from gpuplane.model.manifests import HEADER
from gpuplane.model.quantities import spelled
from gpuplane.model.release import FORMAT, Release, TenantRelease, checksum
from gpuplane.model.values import Json
from gpuplane.write.yaml_text import documents


def release_content(release: Release) -> bytes:
    document = _stated(
        format=FORMAT,
        gpuplane=release.version,
        environment=release.environment,
        date=release.date.isoformat(),
        previous=release.previous,
        platform=release.platform,
        argocdNamespace=release.argocd_namespace,
        held=release.held,
        withdrawn={name: _tenant(entry) for name, entry in release.withdrawn.items()},
        removed=dict(release.removed),
        clusters={
            name: _stated(
                server=cluster.server, promised={key: spelled(each) for key, each in cluster.promised.items()}
            )
            for name, cluster in release.clusters.items()
        },
        tenants={name: _tenant(entry) for name, entry in release.tenants.items()},
    )
    return documents([document | {"checksum": checksum(document)}], HEADER)


def release_message(title: str, release: Release, before: Release | None, refused: Sequence[str]) -> str:
    moved = [
        name
        for name, entry in release.tenants.items()
        if not before or entry.commit != before.tenant(name).commit
    ]
    lines = []
    if not before or release.platform != before.platform:
        lines.append(f"Platform: {release.platform[:12]}")
    if moved:
        lines.append(f"Tenants: {listing(moved, 40)}")
    if refused:
        lines.append(f"Refused, and kept as published: {listing(refused, 40)}")
    return "\n".join([title, "", *lines]).strip() + "\n"


def _tenant(entry: TenantRelease) -> Json:
    return _stated(
        commit=entry.commit,
        newest=entry.newest,
        refused=entry.refused,
        held=entry.held,
        namespaces=list(entry.namespaces),
        leftBehind=list(entry.left_behind),
        runs={component: f"{run.cluster}/{run.name}" for component, run in entry.runs.items()},
    )


def _stated(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
