"""Checks rendered objects against their schemas, to refuse what their cluster's API server would refuse."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpuplane.gate.places import Places
from gpuplane.gate.schemas.api_rules import api_violations
from gpuplane.gate.schemas.built_in import field_names, is_built_in, kind_schema, named_schema
from gpuplane.gate.schemas.launchers import launcher_violations
from gpuplane.gate.schemas.pulled import DamagedFileError, PulledSchemas, Unserved
from gpuplane.model import labels, rules
from gpuplane.model.findings import Finding, KeyPath, Origin, Span
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Cluster
from gpuplane.model.platform_kinds import ADMISSION_POLICY, LEAST_KUBERNETES
from gpuplane.model.values import Json, dig
from gpuplane.model.violations import Violation

_METADATA = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
_POD = "io.k8s.api.core.v1.PodSpec"
_POD_TEMPLATE = "io.k8s.api.core.v1.PodTemplateSpec"


def check_schemas(manifest: Manifest, cluster: Cluster | None, pulled: PulledSchemas) -> Iterator[Finding]:
    """Yields a finding for each thing that the cluster would refuse. `cluster` is None for Argo CD's objects."""
    try:
        if cluster:
            yield from _check_in_cluster(manifest, cluster, pulled)
        elif pulled:
            for body in manifest.objects:
                if serving := pulled.cluster_serving(body):
                    yield from _check_custom_resource(manifest, body, serving, pulled, [])
    except DamagedFileError as error:
        message = "this file is missing, or is not as this version of gpuplane would pull it"
        # A kind's schema is read only once an object needs it, so its first user must not stop the others.
        owner, help = manifest.tenant if manifest.lifecycle else None, "run gpuplane schemas pull"
        yield Finding(rules.SCHEMA, message, Origin(error.path), help, tenant=owner, span=Span())


def _check_in_cluster(manifest: Manifest, cluster: Cluster, pulled: PulledSchemas) -> Iterator[Finding]:
    for body in manifest.objects:
        api_version, kind = body["apiVersion"], body["kind"]
        schema = kind_schema(cluster.kubernetes, api_version, kind)
        if not schema and kind == ADMISSION_POLICY:
            needed = f"gpuplane needs {LEAST_KUBERNETES} or newer"
            message = f"{cluster.name} declares Kubernetes {cluster.kubernetes}, and {needed}"
            help = (
                "upgrade the cluster, and declare its new version: only admission policies can limit members"
            )
            yield manifest.finding(rules.SCHEMA, message, cluster.origin.at("spec", "kubernetes"), help)
            return
        if not schema and is_built_in(api_version.rpartition("/")[0], cluster.kubernetes):
            message = f"Kubernetes {cluster.kubernetes} has no {api_version} {kind}"
            yield manifest.finding(rules.SCHEMA, message, manifest.find(None, "type"))
            continue
        found = schema.violations(body) if schema else list(_built_in_parts(body, manifest, cluster))
        # The API rules assume the right types, so they run only on an object that matches its schema.
        found = found or [*api_violations(body, manifest), *launcher_violations(body)]
        yield from dict.fromkeys(_finding(manifest, body, violation) for violation in found)
        if pulled and not schema:
            yield from _check_custom_resource(manifest, body, cluster, pulled, found)


def _check_custom_resource(
    manifest: Manifest, body: Json, cluster: Cluster, pulled: PulledSchemas, known: Sequence[Violation]
) -> Iterator[Finding]:
    """Checks an object against its pulled schema, leaving out fields that already have a `known` violation."""
    verdict = pulled.check(body, cluster.name)
    if isinstance(verdict, Unserved):
        # A missing platform kind must be fixed in the cluster, so it is reported once, at the Cluster.
        place = manifest.find(None, "type") if manifest.lifecycle else cluster.origin.at("metadata", "name")
        yield manifest.finding(rules.SCHEMA, verdict.message, place, verdict.help)
    else:
        paths = {violation.path for violation in known}
        yield from (
            _finding(manifest, body, violation) for violation in verdict if violation.path not in paths
        )


def _built_in_parts(body: Json, manifest: Manifest, cluster: Cluster) -> Iterator[Violation]:
    """Checks a custom resource's metadata and pods against the built-in schemas, whatever its own schema allows."""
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
        # A pod that is written inline is in the same map as other fields of the custom resource.
        pod_fields = field_names(cluster.kubernetes, _POD)
        for name, fields in ((_POD, pod_fields), (_METADATA, ("labels", "annotations"))):
            parts.append((pods.path, name, {key: written[key] for key in written if key in fields}))
    for path, name, value in parts:
        for violation in named_schema(cluster.kubernetes, name).violations(value):
            yield replace(violation, path=(*path, *violation.path))


def _finding(manifest: Manifest, body: Json, violation: Violation) -> Finding:
    culprit = violation.path[-1] if violation.on_key else dig(body, violation.path)
    if manifest.component and violation.path[-1:] == (labels.NAME,) and not manifest.component.raw_path(body):
        message = f"the name {manifest.component_name} is too long for the label {labels.NAME}"
        return manifest.finding(rules.NAME_TOO_LONG, message, manifest.origin, "shorten it")
    place = manifest.find(str(culprit), "type" if manifest.component else None)
    if manifest.component and (raw := manifest.component.raw_path(body)):
        place = manifest.component.at(*raw, *violation.path, on_key=violation.on_key)
    elif manifest.component and isinstance(culprit, str):
        place = Places(manifest.component, body).typed(
            violation.path, on_key=violation.on_key
        ) or manifest.find(None, "type")
    owner = manifest.component_name or manifest.tenant or manifest.env
    message = f"the cluster would refuse the {body['kind']} of {owner}: {violation.message}"
    return manifest.finding(rules.SCHEMA, message, place, violation.help)
