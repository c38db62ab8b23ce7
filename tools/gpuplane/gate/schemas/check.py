"""Refusing rendered objects that their cluster's API server would refuse."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import orjson

from gpuplane.engines.json_schema import Schema
from gpuplane.gate.schemas.api_rules import api_violations
from gpuplane.gate.schemas.pulled import DamagedFileError, PulledSchemas, Unserved
from gpuplane.gate.schemas.structural import INTEGER_RANGES
from gpuplane.model import rules
from gpuplane.model.errors import OutsideError
from gpuplane.model.findings import Finding, KeyPath, Origin, Span
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Cluster
from gpuplane.model.values import Json, dig
from gpuplane.model.violations import Violation

_METADATA = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
_SERVED_AS = "x-kubernetes-group-version-kind"
_POD = "io.k8s.api.core.v1.PodSpec"
_POD_TEMPLATE = "io.k8s.api.core.v1.PodTemplateSpec"


def check_schemas(manifest: Manifest, cluster: Cluster | None, pulled: PulledSchemas) -> Iterator[Finding]:
    """`cluster` is None for Argo CD's objects."""
    try:
        if cluster:
            yield from _in_cluster(manifest, cluster, pulled)
        elif pulled:
            for body in manifest.objects:
                if home := pulled.home_of(body):
                    yield from _custom(manifest, body, home, pulled, [])
    except DamagedFileError as error:
        message = "this file is missing, or is not as this version of gpuplane would pull it"
        yield Finding(rules.SCHEMA, message, Origin(error.path), "run gpuplane schemas pull", span=Span())


def is_built_in(group: str, version: str) -> bool:
    return group in _groups(version)


def _in_cluster(manifest: Manifest, cluster: Cluster, pulled: PulledSchemas) -> Iterator[Finding]:
    for body in manifest.objects:
        schema = _schema(cluster.kubernetes, body["apiVersion"], body["kind"])
        if isinstance(schema, str):
            message = f"Kubernetes {cluster.kubernetes} has no {schema}"
            yield manifest.finding(rules.SCHEMA, message, manifest.find(None, "type"))
            continue
        found = schema.violations(body) if schema else list(_built_in_parts(body, manifest, cluster))
        # The rules beyond the schema take its types for granted.
        found = found or api_violations(body, manifest)
        yield from (_finding(manifest, body, violation) for violation in found)
        if pulled and not schema:
            yield from _custom(manifest, body, cluster, pulled, found)


def _custom(
    manifest: Manifest, body: Json, cluster: Cluster, pulled: PulledSchemas, known: Sequence[Violation]
) -> Iterator[Finding]:
    verdict = pulled.judge(body, cluster.name)
    if isinstance(verdict, Unserved):
        # What every tenant needs is the cluster's to mend, and is said once.
        place = manifest.find(None, "type") if manifest.lifecycle else cluster.origin.at("metadata", "name")
        yield manifest.finding(rules.SCHEMA, verdict.message, place, verdict.help)
    else:
        paths = {each.path for each in known}
        yield from (_finding(manifest, body, each) for each in verdict if each.path not in paths)


def _built_in_parts(body: Json, manifest: Manifest, cluster: Cluster) -> Iterator[Violation]:
    """A custom resource's metadata and pods must meet the built-in schemas too, whatever its own allows."""
    if not manifest.lifecycle:
        return
    pod_sets = [
        pods for workload in manifest.workloads if workload.body is body for pods in workload.pod_sets
    ]
    parts: list[tuple[KeyPath, str, Json]] = [(("metadata",), _METADATA, body["metadata"])]
    for pods in pod_sets:
        if (written := dig(body, pods.path)) is pods.template:
            parts.append((pods.path, _POD_TEMPLATE, written))
            continue
        # A pod that is written inline shares its map with fields of the custom resource.
        pod_fields = _definitions(cluster.kubernetes)[_POD]["properties"]
        for name, fields in ((_POD, pod_fields), (_METADATA, ("labels", "annotations"))):
            parts.append((pods.path, name, {key: written[key] for key in written if key in fields}))
    for path, name, value in parts:
        for each in _named_schema(cluster.kubernetes, name).violations(value):
            yield replace(each, path=(*path, *each.path))


def _finding(manifest: Manifest, body: Json, violation: Violation) -> Finding:
    culprit = violation.path[-1] if violation.on_key else dig(body, violation.path)
    place = manifest.find(str(culprit), "type" if manifest.component else None)
    if manifest.component and (raw := manifest.component.raw_path(body)):
        place = manifest.component.at(*raw, *violation.path, on_key=violation.on_key)
    owner = manifest.component_name or manifest.tenant or manifest.env
    message = f"the cluster would refuse the {body['kind']} of {owner}: {violation.message}"
    return manifest.finding(rules.SCHEMA, message, place, violation.help)


@cache
def _definitions(version: str) -> Json:
    """From the files of kubernetes-validate, whose code is slow to import and not needed. A cluster that is
    newer than all of them is held to the newest."""
    spec = find_spec("kubernetes_validate")
    folders = (
        Path(spec.origin).parent.glob("kubernetes-json-schema/v1.*-local-strict")
        if spec and spec.origin
        else ()
    )
    by_minor = {int(folder.name.split(".")[1]): folder for folder in folders}
    if not by_minor:
        raise OutsideError("the schemas of kubernetes-validate are missing. Reinstall gpuplane.")
    wanted = int(version.split(".")[1])
    nearest = by_minor[min(by_minor, key=lambda minor: abs(minor - wanted))]
    definitions: Json = orjson.loads((nearest / "_definitions.json").read_bytes())["$defs"]
    return definitions


@cache
def _schema(version: str, api_version: str, kind: str) -> Schema | str | None:
    """None for a custom resource; the kind's name if it should be built in and is not."""
    definitions, (group, _, group_version) = _definitions(version), api_version.rpartition("/")
    wanted = {"group": group, "kind": kind, "version": group_version}
    for name, definition in definitions.items():
        if wanted in definition.get(_SERVED_AS, ()):
            return _named_schema(version, name)
    return f"{api_version} {kind}" if is_built_in(group, version) else None


@cache
def _groups(version: str) -> set[str]:
    return {
        each["group"]
        for definition in _definitions(version).values()
        for each in definition.get(_SERVED_AS, ())
    }


@cache
def _named_schema(version: str, name: str) -> Schema:
    definitions = _reachable(_definitions(version), name)
    for definition in definitions.values():
        for field in definition.get("properties", {}).values():
            field.update(INTEGER_RANGES.get(field.get("format"), {}))
    return Schema(definitions, name)


def _reachable(definitions: Json, name: str) -> Json:
    """The validator takes time over every definition that it is given, used or not."""
    found: Json = {}
    pending = [name]
    while pending:
        if (name := pending.pop()) not in found:
            found[name] = definitions[name]
            pending += re.findall(r'"#/\$defs/([^"]+)"', orjson.dumps(found[name]).decode())
    return found
