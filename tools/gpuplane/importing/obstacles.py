"""Notes what in the adopted namespaces would refuse or change the pods of the imported tenants."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from gpuplane.cluster.errors import ForbiddenError
from gpuplane.importing.nodes import read_node
from gpuplane.importing.objects import Field, Item
from gpuplane.importing.results import Note
from gpuplane.live.doctor.obstacles.find import find_obstacles
from gpuplane.live.doctor.obstacles.placement import ANNOTATIONS
from gpuplane.live.doctor.obstacles.results import Obstacle, Surroundings, TenantPods
from gpuplane.live.doctor.obstacles.samples import tenant_pods
from gpuplane.live.objects import name_of
from gpuplane.model.errors import RefusalError
from gpuplane.model.platform_kinds import ADMISSION_GROUP
from gpuplane.model.quantities import spelled
from gpuplane.model.values import Json
from gpuplane.pipeline.sources import Sources

if TYPE_CHECKING:
    from gpuplane.cluster.client import Client

_BOUNDS = ("min", "max", "default", "defaultRequest", "maxLimitRequestRatio")


def obstacle_notes(
    items: Sequence[Item], after: Sources, env: str, cluster: str, client: "Client | None", today: date
) -> Iterator[Note]:
    """`after` has the imported sources. With a client, the namespaces are also read, and dry runs are made."""
    for item in items if client is None else ():
        if item.root["apiVersion"].text().startswith(ADMISSION_GROUP) and not item.rendered_for:
            yield Note(
                "blocked", item.subject, "it may refuse or change pods. Run gpuplane doctor, which tries them"
            )
    namespaces = {item.name: _namespace(item) for item in items if item.kind == "Namespace"}
    ranges, quotas = _in_namespaces(items, "LimitRange"), _in_namespaces(items, "ResourceQuota")
    annotated = {name for name, body in namespaces.items() if body["metadata"]["annotations"]}
    concerned = {*ranges, *quotas, *(namespaces if client else annotated)}
    tenants = [
        name
        for name, tenant in after.platform.tenants.items()
        if tenant.quota.get(env) and tenant.namespace(env) in concerned
    ]
    nodes = [_node(item) for item in items if item.kind == "Node" and tenants]
    try:
        rendered = tenant_pods(after, env, None, tenants, today) if tenants else {}
    except RefusalError:
        return  # The gate reports those errors, and nothing is imported.
    for pods in rendered.get(cluster, ()):
        name = name_of(pods.namespace)
        around = Surroundings(
            namespaces.get(name, pods.namespace),
            [_limit_range(item, name) for item in ranges.get(name, ())],
            [_quota(item, name) for item in quotas.get(name, ())],
            nodes,
        )
        if client and name in namespaces:
            yield from _live_notes(pods, around, client)
        else:
            yield from map(_note, find_obstacles(pods, around))


def _live_notes(pods: TenantPods, around: Surroundings, client: "Client") -> list[Note]:
    # Imported here because an import from files does not need the Kubernetes client.
    from gpuplane.live.doctor.obstacles.dry_run import DryRun

    name = name_of(around.namespace)
    try:
        ranges, quotas = (client.list("v1", kind, name) for kind in ("LimitRange", "ResourceQuota"))
        around = replace(
            around, limit_ranges=[*around.limit_ranges, *ranges], quotas=[*around.quotas, *quotas]
        )
        return list(map(_note, find_obstacles(pods, around, DryRun(client, around))))
    except ForbiddenError as error:
        unknown = Note(
            "blocked", f"Namespace {name}", f"more may be in the way, but was not checked: {error.detail}"
        )
        return [*map(_note, find_obstacles(pods, around)), unknown]


def _note(obstacle: Obstacle) -> Note:
    help = obstacle.help[:1].upper() + obstacle.help[1:]
    return Note("blocked", obstacle.cause, f"it {obstacle.effect}. {help}")


def _in_namespaces(items: Sequence[Item], kind: str) -> dict[str, list[Item]]:
    found: dict[str, list[Item]] = {}
    for item in items:
        if (item.root["apiVersion"].text(), item.root["kind"].text()) == ("v1", kind):
            found.setdefault(item.root["metadata"]["namespace"].text(), []).append(item)
    return found


def _namespace(item: Item) -> Json:
    written = item.root["metadata"]["annotations"]
    annotations = {key: text for key in ANNOTATIONS if (text := written[key].text())}
    return {"metadata": {"name": item.name, "annotations": annotations}}


def _node(item: Item) -> Json:
    node = read_node(item)
    status = {"allocatable": spelled(node.allocatable)}
    return {"metadata": {"name": item.name, "labels": node.labels}, "status": status}


def _limit_range(item: Item, namespace: str) -> Json:
    limits = [
        {"type": entry["type"].text()} | {key: _quantities(entry[key]) for key in _BOUNDS}
        for entry in item.spec["limits"].items()
    ]
    return _body(item, namespace, {"limits": limits})


def _quota(item: Item, namespace: str) -> Json:
    tests = [
        {key: test[key].text() for key in ("scopeName", "operator")}
        | {"values": [value.text() for value in test["values"].items()]}
        for test in item.spec["scopeSelector"]["matchExpressions"].items()
    ]
    scopes = [scope.text() for scope in item.spec["scopes"].items()]
    spec = {
        "hard": _quantities(item.spec["hard"]),
        "scopes": scopes,
        "scopeSelector": {"matchExpressions": tests},
    }
    return _body(item, namespace, spec)


def _body(item: Item, namespace: str, spec: Json) -> Json:
    """Returns an object with only the fields that have been read, and so have the right types."""
    metadata = {
        "name": item.root["metadata"]["name"].text(),
        "namespace": namespace,
        "labels": item.labels.texts(),
    }
    return {"apiVersion": "v1", "kind": item.root["kind"].text(), "metadata": metadata, "spec": spec}


def _quantities(field: Field) -> dict[str, str]:
    return {name: entry.text() for name, entry in field.entries().items() if entry.quantity() is not None}
