"""Reads and writes `release.yaml`. `model/release.py` says what its fields mean."""

import hashlib
from dataclasses import MISSING, fields
from datetime import date
from typing import Any, TypeVar

import orjson

from gpuplane import __version__
from gpuplane.load.yaml_text import YamlError, parse
from gpuplane.model import quantities
from gpuplane.model.errors import OutsideError
from gpuplane.model.manifests import HEADER
from gpuplane.model.release import RELEASE_FILE, ClusterRelease, PublishedRun, Release, TenantRelease
from gpuplane.model.values import Json, map_scalars
from gpuplane.write.yaml_text import documents

_FORMAT = 2
"""Format 2 adds `keptFiles`, `components`, `rolledBack` and `renamedFrom`. Without them, format 1 is written."""
_STORED_AS = {
    "version": "gpuplane",
    "argocd_namespace": "argocdNamespace",
    "paused": "held",
    "runs_pinned_until": "newest",
    "left_behind": "leftBehind",
    "kept_files": "keptFiles",
    "rolled_back": "rolledBack",
    "refused_components": "refusedComponents",
    "renamed_from": "renamedFrom",
}
"""The key of each field that is not stored under its own name. Keys must never change, so a renamed field goes here."""
_Record = TypeVar("_Record", Release, TenantRelease)


def read_release(content: bytes, where: str) -> Release:
    """Parses and validates the file. `where` names its branch or commit, for messages."""
    try:
        documents = map_scalars(parse(content).documents, lambda text: text.typed)
        if len(documents) != 1:
            raise ValueError("it is not one document")
        document = documents[0]
        if document["format"] > _FORMAT:
            raise OutsideError(
                f"{RELEASE_FILE} on {where} has format {document['format']}, from gpuplane {document.get('gpuplane')}. "
                f"This is gpuplane {__version__}, which reads up to format {_FORMAT}: upgrade it."
            )
        if document.pop("checksum") != _checksum(document):
            raise ValueError("it does not match its checksum")
        return _record(
            Release,
            document,
            date=date.fromisoformat(document["date"]),
            rolled_back=_read_versions(document),
            clusters={name: _read_cluster(entry) for name, entry in document.get("clusters", {}).items()},
            tenants={name: _read_tenant(entry) for name, entry in document.get("tenants", {}).items()},
            withdrawn={name: _read_tenant(entry) for name, entry in document.get("withdrawn", {}).items()},
        )
    except (YamlError, AttributeError, KeyError, TypeError, ValueError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        reason = "it is not a release" if isinstance(error, AttributeError | TypeError) else reason
        raise damaged(where, str(reason)) from None


def damaged(where: str, reason: str) -> OutsideError:
    """Returns the error to raise for a `release.yaml` that cannot be used."""
    return OutsideError(
        f"{RELEASE_FILE} on {where} is damaged: {reason}.\nRevert the commit that changed it."
    )


def _read_cluster(entry: Json) -> ClusterRelease:
    promised = {
        hardware: {resource: quantities.parse(text) for resource, text in amounts.items()}
        for hardware, amounts in entry.get("promised", {}).items()
    }
    return ClusterRelease(entry["server"], promised)


def _read_tenant(entry: Json) -> TenantRelease:
    places = {component: place.split("/") for component, place in entry.get("runs", {}).items()}
    runs = {component: PublishedRun(name, cluster) for component, (cluster, name) in places.items()}
    return _record(TenantRelease, entry, runs=runs, rolled_back=_read_versions(entry))


def _read_versions(stored: Json) -> dict[str, tuple[str, ...]]:
    return {name: tuple(map(str, versions)) for name, versions in stored.get("rolledBack", {}).items()}


def _record(kind: type[_Record], stored: Json, **converted: Any) -> _Record:
    """Makes a record from its stored keys. `converted` has the fields whose values are stored in another form."""
    values: Json = {}
    for field in fields(kind):
        key = _STORED_AS.get(field.name, field.name)
        if key in stored or (field.default is MISSING and field.default_factory is MISSING):
            values[field.name] = tuple(stored[key]) if isinstance(stored[key], list) else stored[key]
    return kind(**values | converted)


def release_content(release: Release) -> bytes:
    """Returns the bytes of the file."""
    entries = (*release.tenants.values(), *release.withdrawn.values())
    is_mixed = any(
        entry.components or entry.refused_components or entry.rolled_back or entry.renamed_from
        for entry in entries
    )
    document = _stored(
        release,
        format=_FORMAT if is_mixed or release.kept_files or release.rolled_back else 1,
        date=release.date.isoformat(),
        clusters={name: _stored_cluster(entry) for name, entry in release.clusters.items()},
        tenants={name: _stored_tenant(entry) for name, entry in release.tenants.items()},
        withdrawn={name: _stored_tenant(entry) for name, entry in release.withdrawn.items()},
    )
    return documents([document | {"checksum": _checksum(document)}], HEADER)


def _stored_cluster(entry: ClusterRelease) -> Json:
    promised = {hardware: quantities.spelled(amounts) for hardware, amounts in entry.promised.items()}
    return _stored(entry, promised=promised)


def _stored_tenant(entry: TenantRelease) -> Json:
    return _stored(entry, runs={name: f"{run.cluster}/{run.name}" for name, run in entry.runs.items()})


def _stored(record: Release | TenantRelease | ClusterRelease, **converted: object) -> Json:
    """Returns a record by its stored keys, without what is empty or false. This is the reverse of `_record`."""
    return {_STORED_AS.get(name, name): value for name, value in (vars(record) | converted).items() if value}


def _checksum(document: Json) -> str:
    """Returns a hash of the document, which shows damage.

    It also makes any two proposals conflict, so that git cannot merge them into a release that nobody gated.
    """
    return hashlib.sha256(orjson.dumps(document, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
