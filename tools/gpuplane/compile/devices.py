"""Adapts rendered pods to their hardware, so that no type needs to know about DRA, MPS, topology or autoscalers."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from gpuplane.compile.objects import new_object
from gpuplane.model import topology
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.components import SIZE_FIELDS, Placed
from gpuplane.model.devices import CLAIM_TEMPLATE, COUNTED_AS
from gpuplane.model.hardware import Hardware
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Environment
from gpuplane.model.pods import PodSet, container_requests, containers, pod_requests, pod_templates
from gpuplane.model.quantities import UNIT, canonical, parse
from gpuplane.model.values import Json, dig, ensure, short_hash

_CLAIM = "gpus"
_FLAVOR = "gpuplane.dev/flavor"
_SHM = "/dev/shm"
_DO_NOT_EVICT = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}
"""See `PodSafeToEvictKey` in the cluster autoscaler's utils/drain/drain.go, and `IsDoNotDisruptActive` in Karpenter's
pkg/utils/pod/scheduling.go."""


def fit_to_hardware(placed: Placed, objects: list[Json], catalogue: Catalogue) -> list[tuple[str, Json]]:
    """Changes the pods in place, and appends the templates of their GPU claims to `objects`.

    Returns each field that an object set although only the platform may, with that object.
    """
    conflicts = [(CLAIM_TEMPLATE, body) for body in objects if body["kind"] == CLAIM_TEMPLATE]
    if placed.placement is None:
        return conflicts
    hardware = placed.placement.hardware
    claims: dict[str, Json] = {}
    for body in objects:
        kind = catalogue.kinds[body["apiVersion"], body["kind"]]
        pod_sets = list(pod_templates(body, kind))
        _leave_room_for_overhead(
            placed, hardware, [(template["spec"], count) for template, _, count in pod_sets]
        )
        for template, _, _ in pod_sets:
            if hardware.cut and hardware.cut.sharing == "mps":
                conflicts += [(path, body) for path in _uncover_shm(hardware, template["spec"])]
            conflicts += [("resourceClaims", body)] if template["spec"].get("resourceClaims") else []
            claims |= dict(_claim_gpus(placed.contracted.name, hardware, template["spec"]))
            is_batch = bool(placed.contracted.type.lifecycle == "run" or kind.suspend)
            annotate_for_hardware(template, hardware, placed.env, is_batch=is_batch)
        together = [(template, count) for template, _, count in pod_sets if topology.level_of(template)]
        # Kueue keeps two pod sets in one place only as a group, and only if one of them is a single leader.
        # See `ValidatePodSetGroupingTopology` in Kueue's pkg/controller/jobframework/tas_validation.go.
        if len(together) == 2 and any(count == 1 for _, count in together):
            for template, _ in together:
                _annotate(template, topology.GROUP, "gang")
    objects += claims.values()
    return conflicts


def annotate_for_hardware(template: Json, hardware: Hardware, env: Environment, *, is_batch: bool) -> None:
    """Gives a pod template what its hardware's autoscaler and flavor need."""
    if hardware.autoscale is not None and is_batch:
        # An autoscaler that empties a node to save it would start the run again.
        for key, value in _DO_NOT_EVICT.items():
            ensure(template, "metadata", "annotations").setdefault(key, value)
    if hardware.topology and not topology.level_of(template):
        # Kueue needs this if the queue also has a flavor without topology, and any queue may get one later.
        _annotate(template, topology.UNCONSTRAINED, "true")
    if flavor := env.flavor_names.get(hardware.name):
        # A new value restarts a service's pods, which would otherwise stay charged to the old flavor.
        _annotate(template, _FLAVOR, flavor)


def _annotate(template: Json, key: str, value: str) -> None:
    ensure(template, "metadata", "annotations")[key] = value


def _leave_room_for_overhead(placed: Placed, hardware: Hardware, pods: Sequence[tuple[Json, int]]) -> None:
    """Takes a RuntimeClass's overhead out of the pods' share of the node, unless the author has given their size.

    Each pod with GPUs also leaves room for that of the pods without, as any one node may have to hold those.
    """
    runtime, item = placed.cluster.runtime_of(hardware), placed.contracted
    if not (runtime and runtime.overhead) or item.component.raw_objects:
        return
    helpers = sum(count for pod, count in pods if hardware.resource not in pod_requests(pod))
    for pod in (pod for pod, _ in pods if hardware.resource in pod_requests(pod)):
        for name, amount in runtime.overhead.items():
            if SIZE_FIELDS[name] not in item.parameters:
                _shrink(pod, name, amount * (1 + helpers))


def _shrink(pod: Json, resource: str, amount: int) -> None:
    """Lowers a pod's peak request, in its largest container and in the init containers that reach the peak."""

    def request(container: Json) -> int:
        return container_requests(container).get(resource, 0)

    peak, largest = pod_requests(pod).get(resource, 0), max(pod["containers"], key=request)
    if request(largest) <= amount:
        return
    large = (container for container in pod.get("initContainers") or () if request(container) > peak - amount)
    for container in (largest, *large):
        for side in ("requests", "limits"):
            if resource in (given := dig(container, ("resources", side), {})):
                given[resource] = canonical(resource, max(0, parse(given[resource]) - amount))


def _uncover_shm(hardware: Hardware, pod: Json) -> Iterator[str]:
    """Removes the scratch /dev/shm from containers that use MPS. Yields the path if something else is mounted there.

    The device plugin mounts the MPS daemon's own there, and a pod's volume would cover it. See `updateReponse` in
    internal/plugin/mps.go of NVIDIA's k8s-device-plugin.
    """
    scratch, removed = {volume["name"] for volume in pod.get("volumes") or () if "emptyDir" in volume}, set()
    for container in containers(pod):
        mounts = (
            container.get("volumeMounts") or [] if hardware.resource in container_requests(container) else []
        )
        for mount in [mount for mount in mounts if mount["mountPath"].rstrip("/") == _SHM]:
            if mount["name"] in scratch:
                removed.add(mount["name"])
                mounts.remove(mount)
            else:
                yield mount["mountPath"]
        if container.get("volumeMounts") == []:
            del container["volumeMounts"]
    removed -= {
        mount["name"] for container in containers(pod) for mount in container.get("volumeMounts") or ()
    }
    if removed and (volumes := [volume for volume in pod.pop("volumes") if volume["name"] not in removed]):
        pod["volumes"] = volumes


def keep_fixed_extras(
    manifest: Manifest, read_published: Callable[[str], Manifest], known: Mapping[str, Hardware]
) -> None:
    """Holds pods to the disk and devices that they were published with, in kinds whose requests cannot change.

    Otherwise a service such as a LeaderWorkerSet would be refused as soon as its Hardware declares more of them.
    """
    requests = ("containers", "*", "resources", "requests")
    fixed = [work for work in manifest.workloads if requests in work.kind.immutable_in_pods]
    if not fixed or not manifest.component or manifest.component.raw_objects:
        return
    asked = {name for name, field in SIZE_FIELDS.items() if field in manifest.component.parameters}
    earlier = {
        (work.kind.kind, work.body["metadata"]["name"]): work
        for work in read_published(manifest.path).workloads
    }
    for work in fixed:
        old = earlier.get((work.kind.kind, work.body["metadata"]["name"]))
        for pods, old_pods in zip(work.pod_sets, old.pod_sets if old else (), strict=False):
            for name in set(known[work.hardware].extras) - asked:
                if old_pods.requests.get(name, 0) < pods.requests.get(name, 0):
                    _keep_amount(name, pods, old_pods)


def _keep_amount(resource: str, pods: PodSet, old: PodSet) -> None:
    """Gives each container what it had of a resource, unless a limit shows that its author had asked for that."""
    before = {container["name"]: container for container in containers(old.template["spec"])}
    sides = [
        (
            dig(container, ("resources", side), {}),
            dig(before, (container["name"], "resources", side, resource)),
        )
        for container in containers(pods.template["spec"])
        for side in ("requests", "limits")
    ]
    if any(amount is not None and resource not in given for given, amount in sides):
        return
    for given, amount in (*sides, (pods.requests, old.requests.get(resource))):
        if amount is None:
            given.pop(resource, None)
        else:
            given[resource] = amount


def _claim_gpus(owner: str, hardware: Hardware, pod: Json) -> Iterator[tuple[str, Json]]:
    """Replaces a pod's GPU requests with one claim, and yields the claim's template with its name.

    All containers that asked for GPUs use that claim.
    """
    resource, device_class = hardware.resource, hardware.device_class
    if not (resource and device_class and (count := pod_requests(pod).get(resource, 0) // UNIT)):
        return
    # A claim template is immutable, so different contents must get a different name.
    name = f"{owner}.{count}-{short_hash(device_class)}"
    pod["resourceClaims"] = [{"name": _CLAIM, "resourceClaimTemplateName": name}]
    for container in containers(pod):
        if resource in container_requests(container):
            container["resources"]["claims"] = [{"name": _CLAIM}]
        for side in ("requests", "limits"):
            dig(container, ("resources", side), {}).pop(resource, None)
    exactly = {"deviceClassName": device_class, "allocationMode": "ExactCount", "count": count}
    spec = {"spec": {"devices": {"requests": [{"name": _CLAIM, "exactly": exactly}]}}}
    yield (
        name,
        new_object("resource.k8s.io/v1", CLAIM_TEMPLATE, name, annotations={COUNTED_AS: resource}, spec=spec),
    )
