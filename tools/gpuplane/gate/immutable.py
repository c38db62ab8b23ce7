"""Refuses changes to published objects that the cluster could not carry out."""

from collections.abc import Iterator, Sequence
from typing import Any

from gpuplane.model import rules
from gpuplane.model.catalogue import Catalogue, FieldPath, Kind
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest
from gpuplane.model.pods import pod_templates
from gpuplane.model.quantities import parse
from gpuplane.model.values import Json, describe, dig


def check_immutable(manifest: Manifest, earlier: Sequence[Json], catalogue: Catalogue) -> Iterator[Finding]:
    """Refuses a change to a field that the API server will not change, since every later sync would fail.

    components/kinds.yaml lists these fields for each kind.
    """
    before = {_identity(body): body for body in earlier}
    for body in manifest.objects:
        old, kind = before.get(_identity(body)), catalogue.kind_of(body)
        if old is None or kind is None:
            continue
        pairs = [(path, dig(old, path), dig(body, path)) for path in (*kind.immutable, *kind.grows_only)]
        pairs += [
            (path, _in_pods(old, kind, path), _in_pods(body, kind, path)) for path in kind.immutable_in_pods
        ]
        for path, was, now in pairs:
            shrinks = path in kind.grows_only
            if parse(now or 0) < parse(was or 0) if shrinks else now != was:
                shown = f", from {describe(was)} to {describe(now)}" if isinstance(was, str) else ""
                message = (
                    f"{path[-1]} of the published {kind.kind} {body['metadata']['name']} "
                    f"cannot {'shrink' if shrinks else 'change'}{shown}"
                )
                place = manifest.at("size") if shrinks else manifest.at(path[-1], "storageClass", "gpus")
                help = "keep it, or give the component a new name"
                if path[-1] == "runtimeClassName":
                    help = (
                        "give the component a new name, or have the platform team keep its pods.runtimeClass"
                    )
                yield manifest.finding(rules.IMMUTABLE_FIELD, message, place, help)
                break


def _in_pods(body: Json, kind: Kind, path: FieldPath) -> list[object]:
    """Returns the value at a path in each pod template. "*" stands for all items, and empty counts as missing."""

    def follow(value: Any, steps: FieldPath) -> object:
        if not steps:
            return value or None
        if steps[0] == "*":
            return [follow(item, steps[1:]) for item in value or ()]
        return follow(dig(value, steps[:1]), steps[1:])

    return [follow(template["spec"], path) for template, _, _ in pod_templates(body, kind)]


def check_stays_in_cluster(manifest: Manifest, earlier: Manifest) -> Iterator[Finding]:
    """Refuses to move published data to another cluster."""
    if earlier.lifecycle == "data" and earlier.cluster != manifest.cluster:
        message = (
            f"{manifest.component_name} is published in cluster {earlier.cluster}, "
            f"and data does not move to {manifest.cluster}"
        )
        help = "keep it there, or give the component a new name"
        yield manifest.finding(rules.IMMUTABLE_FIELD, message, manifest.at("cluster", "storageClass"), help)


def _identity(body: Json) -> tuple[str, str, str]:
    """Returns kind, namespace and name. It has no group, as a release's `left_behind` stores no `apiVersion`."""
    return body["kind"], body["metadata"]["namespace"], body["metadata"]["name"]
