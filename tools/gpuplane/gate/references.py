"""Checks that the claims and ConfigMaps named by raw pods exist. A tenant's members can create neither."""

from collections.abc import Callable, Iterator, Sequence
from itertools import filterfalse

from gpuplane.model import rules
from gpuplane.model.components import Component
from gpuplane.model.findings import Finding, suggestion
from gpuplane.model.manifests import Manifest
from gpuplane.model.pods import Workload
from gpuplane.model.values import descend, dig

_CLAIM, _CONFIG_MAP = "PersistentVolumeClaim", "ConfigMap"
_CONFIG_MAP_KEYS = ("configMap", "configMapRef", "configMapKeyRef")
_IN_EVERY_NAMESPACE = ("kube-root-ca.crt", "openshift-service-ca.crt")


def check_references(
    manifests: Sequence[Manifest], components: Sequence[Component], failed_to_load: Callable[[str], bool]
) -> Iterator[Finding]:
    """Checks one tenant in one environment. A name that a refused component could provide is not reported."""
    rendered = (manifest for manifest in manifests if manifest.published is None)
    raw = [manifest for manifest in rendered if manifest.component and manifest.component.raw_objects]
    if not raw:
        return
    provided, refused = _provided(manifests), _names_in_refused(manifests, components)
    for manifest in raw:
        claims, maps = (provided.get((manifest.cluster, kind), set()) for kind in (_CLAIM, _CONFIG_MAP))
        who, env = manifest.component_name, manifest.env
        for workload in manifest.workloads:
            for name in sorted(filterfalse(failed_to_load, workload.claims - claims - refused)):
                message = f"{who} mounts the claim {name}, which {manifest.tenant} does not have in {env}"
                advice = "add a volume, with existingClaim if it is there already; it has"
                place = manifest.find(name, "type", workload.body)
                yield manifest.finding(rules.UNKNOWN_VOLUME, message, place, suggestion(name, claims, advice))
            # This is only a warning: an operator or the administrator may create it, which no source shows.
            for name in sorted(filterfalse(failed_to_load, _config_maps(workload) - maps - refused)):
                message = f"{who} reads the ConfigMap {name}, which nothing renders in {env}"
                help = "add it to objects; until it exists, the pods reserve their quota but do not start"
                place = manifest.find(name, "type", workload.body)
                yield manifest.finding(rules.UNKNOWN_CONFIG_MAP, message, place, help, "warning")


def _provided(manifests: Sequence[Manifest]) -> dict[tuple[str | None, str], set[str]]:
    """Returns the names of all rendered objects and existing claims, by cluster and kind."""
    names: dict[tuple[str | None, str], set[str]] = {}
    for manifest in manifests:
        for body in manifest.objects:
            names.setdefault((manifest.cluster, body["kind"]), set()).add(body["metadata"]["name"])
        if manifest.component and (existing := manifest.component.parameters.get("existingClaim")):
            names.setdefault((manifest.cluster, _CLAIM), set()).add(str(existing))
    return names


def _names_in_refused(manifests: Sequence[Manifest], components: Sequence[Component]) -> set[str]:
    """Returns the names of the objects that are missing only because their component has errors."""
    rendered = {manifest.component.name for manifest in manifests if manifest.component}
    return {
        str(name)
        for component in components
        if component.name not in rendered
        for name in (
            component.name,
            component.parameters.get("existingClaim"),
            *(dig(body, ("metadata", "name")) for body in component.raw_objects.values()),
        )
    }


def _config_maps(workload: Workload) -> set[str]:
    """Returns the names of the ConfigMaps without which a workload's pods do not start."""
    return {
        value["name"]
        for pods in workload.pod_sets
        for path, value in descend(pods.template["spec"])
        if path[-1] in _CONFIG_MAP_KEYS and isinstance(value, dict)
        if value.get("name") not in (None, *_IN_EVERY_NAMESPACE) and not value.get("optional")
    }
