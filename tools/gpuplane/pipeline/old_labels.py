"""Leaves a renamed tenant's old name in the labels of what does not change otherwise.

Another label in a pod template would replace a service's pods, with downtime where its quota has no room for more.
"""

from dataclasses import replace
from typing import Any

from gpuplane.load.published import PublishedWorkloads
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.manifests import Manifest
from gpuplane.model.objects import identity
from gpuplane.model.pods import pod_templates
from gpuplane.model.values import Json
from gpuplane.write.yaml_text import scalar

_LABEL = f" {labels.PROJECT}: ".encode()


def with_old_labels(manifest: Manifest, published: PublishedWorkloads, catalogue: Catalogue) -> Manifest:
    """Returns a manifest in which an object keeps its published `cost/project`, until it or its pods change."""
    content = published.files.get(manifest.path, b"") if manifest.published is None else b""
    if content.count(_LABEL) == content.count(_LABEL + f"{scalar(manifest.tenant or '')}\n".encode()):
        return manifest
    earlier = {identity(body): body for body in published.manifest(manifest.path).objects}
    return replace(
        manifest, objects=[_kept(body, earlier.get(identity(body)), catalogue) for body in manifest.objects]
    )


def _kept(body: Json, old: Json | None, catalogue: Catalogue) -> Json:
    if old is None:
        return body
    kind, relabelled = catalogue.kind_of(body), _with_tenant(body, labels.of(old, labels.PROJECT))
    was, now = (
        [*pod_templates(version, kind)] if kind and kind.pods else version for version in (old, relabelled)
    )
    return relabelled if was == now else body


def _with_tenant(value: Any, tenant: str, key: str = "") -> Any:
    """Returns a copy of an object with another tenant in all its labels."""
    if isinstance(value, list):
        return [_with_tenant(item, tenant) for item in value]
    if not isinstance(value, dict):
        return value
    if key == "labels" and labels.PROJECT in value:
        return value | {labels.PROJECT: tenant}
    return {name: _with_tenant(item, tenant, name) for name, item in value.items()}
