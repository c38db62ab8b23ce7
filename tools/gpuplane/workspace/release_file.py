"""Reading `release.yaml`."""

from datetime import date

from gpuplane import __version__
from gpuplane.load.yaml_text import YamlError, parse
from gpuplane.model.errors import OutsideError
from gpuplane.model.manifests import HEADER
from gpuplane.model.quantities import parse as quantity
from gpuplane.model.quantities import spelled
from gpuplane.model.release import (
    FORMAT,
    RELEASE_FILE,
    ClusterRelease,
    PublishedRun,
    Release,
    TenantRelease,
    checksum,
)
from gpuplane.model.values import Json, map_scalars
from gpuplane.write.yaml_text import documents


def read_release(content: bytes, where: str) -> Release:
    """`where` names the branch or commit, for messages."""
    try:
        documents = map_scalars(parse(content).documents, lambda text: text.typed)
        if len(documents) != 1:
            raise ValueError("it is not one document")
        document = documents[0]
        if document["format"] > FORMAT:
            raise OutsideError(
                f"{RELEASE_FILE} on {where} has format {document['format']}, from gpuplane {document.get('gpuplane')}. "
                f"This is gpuplane {__version__}, which reads up to format {FORMAT}: upgrade it."
            )
        if document.pop("checksum") != checksum(document):
            raise ValueError("it does not match its checksum")
        return _release(document)
    except (YamlError, AttributeError, KeyError, TypeError, ValueError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        reason = "it is not a release" if isinstance(error, AttributeError | TypeError) else reason
        raise damaged(where, str(reason)) from None


def damaged(where: str, reason: str) -> OutsideError:
    return OutsideError(
        f"{RELEASE_FILE} on {where} is damaged: {reason}.\nRevert the commit that changed it."
    )


def _release(document: Json) -> Release:
    return Release(
        environment=document["environment"],
        version=document["gpuplane"],
        date=date.fromisoformat(document["date"]),
        previous=document.get("previous"),
        platform=document["platform"],
        argocd_namespace=document["argocdNamespace"],
        clusters={
            name: ClusterRelease(
                cluster["server"],
                {
                    hardware: {resource: quantity(text) for resource, text in amounts.items()}
                    for hardware, amounts in cluster.get("promised", {}).items()
                },
            )
            for name, cluster in document.get("clusters", {}).items()
        },
        tenants={name: _tenant(entry) for name, entry in document.get("tenants", {}).items()},
        paused=document.get("held", False),
        removed=document.get("removed", {}),
        withdrawn={name: _tenant(entry) for name, entry in document.get("withdrawn", {}).items()},
    )


def _tenant(entry: Json) -> TenantRelease:
    runs = {component: place.split("/") for component, place in entry.get("runs", {}).items()}
    return TenantRelease(
        commit=entry.get("commit"),
        runs={component: PublishedRun(name, cluster) for component, (cluster, name) in runs.items()},
        runs_pinned_until=entry.get("newest"),
        refused=entry.get("refused"),
        paused=entry.get("held", False),
        namespaces=tuple(entry.get("namespaces", ())),
        left_behind=tuple(entry.get("leftBehind", ())),
    )


def release_content(release: Release) -> bytes:
    document = _stated(
        format=FORMAT,
        gpuplane=release.version,
        environment=release.environment,
        date=release.date.isoformat(),
        previous=release.previous,
        platform=release.platform,
        argocdNamespace=release.argocd_namespace,
        held=release.paused,
        withdrawn={name: _tenant_fields(entry) for name, entry in release.withdrawn.items()},
        removed=dict(release.removed),
        clusters={
            name: _stated(
                server=cluster.server, promised={key: spelled(each) for key, each in cluster.promised.items()}
            )
            for name, cluster in release.clusters.items()
        },
        tenants={name: _tenant_fields(entry) for name, entry in release.tenants.items()},
    )
    return documents([document | {"checksum": checksum(document)}], HEADER)


def _tenant_fields(entry: TenantRelease) -> Json:
    return _stated(
        commit=entry.commit,
        newest=entry.runs_pinned_until,
        refused=entry.refused,
        held=entry.paused,
        namespaces=list(entry.namespaces),
        leftBehind=list(entry.left_behind),
        runs={component: f"{run.cluster}/{run.name}" for component, run in entry.runs.items()},
    )


def _stated(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
