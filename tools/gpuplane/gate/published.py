"""Holding a build to what is already published, and so already in the cluster."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from gpuplane.model import flavors, labels, topology
from gpuplane.model.catalogue import KINDS_FILE, Catalogue, FieldPath, Kind
from gpuplane.model.devices import device_classes
from gpuplane.model.findings import Finding, Origin, listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Environment, Hardware, Platform, Tenant
from gpuplane.model.pods import Workload, pod_templates
from gpuplane.model.quantities import parse
from gpuplane.model.release import Published, Release
from gpuplane.model.values import Json, describe, dig


def check_still_provided(
    run: Manifest,
    tenant: Tenant,
    env: Environment,
    platform: Platform,
    catalogue: Catalogue,
    release: Release,
) -> Iterator[Finding]:
    """What the platform may not take from a published run. It is the platform's change that is refused."""
    for what, place in _taken(run, tenant, env, platform, catalogue, release):
        message = (
            f"this takes away {what}, "
            f"which the published run {tenant.name}/{run.component_name} uses in {env.name}"
        )
        where = f" in {run.component.document.file}" if run.component else ""
        yield Finding("in-use", message, place, f"first set stopped: true{where}", envs=(env.name,))
        return


def _taken(
    run: Manifest,
    tenant: Tenant,
    env: Environment,
    platform: Platform,
    catalogue: Catalogue,
    release: Release,
) -> Iterator[tuple[str, Origin]]:
    settings, quota = platform.settings, tenant.origin.at("spec", "quota", env.name)
    assert settings
    cluster = next((each for each in tenant.clusters(env) if each.name == run.cluster), None)
    if cluster is None:
        yield f"the queue in cluster {run.cluster}", quota
    elif cluster.server != release.clusters[cluster.name].server:
        yield f"the cluster at {release.clusters[cluster.name].server}", cluster.origin.at("spec", "server")
    if settings.argocd_namespace != release.argocd_namespace:
        yield (
            f"the Application in {release.argocd_namespace}",
            settings.origin.at("spec", "argocd", "namespace"),
        )
    for body in run.objects:
        if (namespace := body["metadata"]["namespace"]) != tenant.namespace(env.name):
            yield f"namespace {namespace}", tenant.origin.at("spec", "namespaces", env.name)
        if (kind := catalogue.kind_of(body)) is None:
            yield f"the kind {body['kind']}", Origin(KINDS_FILE)
        elif cluster and kind.addon and kind.addon not in cluster.addons:
            yield f"the add-on {kind.addon}", cluster.origin.at("spec", "addons", on_key=True)
    queue = platform.queue_hardware(tenant, env, cluster) if cluster else []
    for workload in run.workloads:
        name = workload.hardware
        if name not in tenant.quota.get(env.name, ()) or env.cluster_of(name) is not cluster:
            yield f"hardware {name}", quota
        elif not all(
            flavors.can_assign(pods.template["spec"], platform.hardware[name]) for pods in workload.pod_sets
        ):
            yield f"the labels and taints of {name}", platform.hardware[name].origin.at("spec", "nodeLabels")
        elif lost := _lost_devices(run, workload, platform.hardware[name]):
            yield f"{lost} on {name}", platform.hardware[name].origin.at("metadata", "name")
        elif name in env.replaced_flavors:
            yield f"the flavor of {name}", platform.hardware[name].origin.at("spec", "topology", on_key=True)
        elif cluster and not all(
            topology.can_place(pods.template, platform.hardware[name], queue) for pods in workload.pod_sets
        ):
            plain = listing(each.name for each in queue if not each.topology)
            yield f"{name} without topology (as long as {plain} in the same queue has none)", quota
        if (priority := labels.priority_of(workload.body)) not in settings.priorities:
            yield f"priority {priority}", settings.origin.at("spec", "priorities", on_key=True)


def _lost_devices(run: Manifest, workload: Workload, hardware: Hardware) -> str | None:
    """As when a slice gets another profile, or nodes move between a device plugin and DRA."""
    if resource := next((name for name in workload.replica if name not in hardware.node), None):
        return resource
    offered = {hardware.device_class} if hardware.device_class else set()
    if hardware.resource in workload.replica and device_classes(run.objects) != offered:
        return f"the way of asking for {hardware.resource}"
    return None


def check_volumes_remain(
    run: Manifest, mounted: Sequence[str], is_declared: Callable[[str], bool]
) -> Iterator[Finding]:
    """A volume with an existing claim renders nothing, so only the run's `volumes` tell of it."""
    component = run.component
    listed = component.parameters.get("volumes") if component else None
    for name in sorted({*mounted, *(listed if isinstance(listed, dict) else ())}):
        if component and not is_declared(name):
            message = f"volume {name} is gone, and the published run {component.name} uses it in {run.env}"
            help = "keep the volume, or set stopped: true here"
            yield component.finding("in-use", message, component.find(name, "volumes"), help)


def check_immutable(manifest: Manifest, earlier: Sequence[Json], catalogue: Catalogue) -> Iterator[Finding]:
    """Fields that the API server will not change, so that every later sync would fail."""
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
                yield manifest.finding(
                    "immutable-field", message, place, "keep it, or give the component a new name"
                )
                break


def _in_pods(body: Json, kind: Kind, path: FieldPath) -> list[object]:
    def follow(value: Any, steps: FieldPath) -> object:
        if not steps:
            return value or None
        if steps[0] == "*":
            return [follow(item, steps[1:]) for item in value or ()]
        return follow(dig(value, steps[:1]), steps[1:])

    return [follow(template["spec"], path) for template, _, _ in pod_templates(body, kind)]


def check_stays_in_cluster(manifest: Manifest, earlier: Manifest) -> Iterator[Finding]:
    if earlier.lifecycle == "data" and earlier.cluster != manifest.cluster:
        message = (
            f"{manifest.component_name} is published in cluster {earlier.cluster}, "
            f"and data does not move to {manifest.cluster}"
        )
        help = "keep it there, or give the component a new name"
        yield manifest.finding("immutable-field", message, manifest.at("cluster", "storageClass"), help)


def check_inheritance(platform: Platform, targets: Mapping[str, Published | None]) -> Iterator[Finding]:
    """A removed tenant's namespace still holds its Secrets and volumes, also where its removal has not
    been promoted yet."""
    releases = {env: published.release for env, published in targets.items() if published}
    for env, release in releases.items():
        earlier = filter(None, map(releases.get, platform.line_to(env)[1:]))
        gone = {name for each in earlier for name in each.removed.values() if name not in each.tenants}
        for tenant in platform.tenants.values() if gone or release.removed else ():
            namespace = tenant.namespace(env)
            used = namespace in release.removed or (
                tenant.name in gone and namespace in release.tenant(tenant.name).namespaces
            )
            if used and tenant.quota.get(env) and env not in tenant.adopted_namespaces:
                message = f"namespace {namespace} still holds the Secrets and volumes of a removed tenant"
                help = f"choose another name, or adopt it on purpose with namespaces: {{{env}: {namespace}}}"
                yield Finding("name-reused", message, tenant.origin.at("metadata", "name"), help, envs=(env,))


def _identity(body: Json) -> tuple[str, str, str]:
    return body["kind"], body["metadata"]["namespace"], body["metadata"]["name"]
