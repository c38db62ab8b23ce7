"""Rendering placed components through their type's template and their traits' patches."""

from collections.abc import Iterator, Sequence

from gpuplane.compile.kinds import check_kinds
from gpuplane.compile.network import network_manifest, take_policies, with_callers
from gpuplane.compile.stamp import Stamper
from gpuplane.engines import jsonnet
from gpuplane.model import labels, rules
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.components import Placed, Placement
from gpuplane.model.findings import Finding, listing
from gpuplane.model.manifests import Manifest, workloads_folder
from gpuplane.model.platform import Platform
from gpuplane.model.pods import workloads
from gpuplane.model.quantities import MEBIBYTE, UNIT, spelled
from gpuplane.model.values import Json, undotted


def render_components(
    placed: Sequence[Placed], catalogue: Catalogue, platform: Platform
) -> tuple[list[Manifest], list[Finding]]:
    placed, findings = with_callers(placed, platform.tenants)
    results = jsonnet.render(
        catalogue.files, list(map(call_for, placed)), {"kinds": catalogue.kinds_as_data()}
    )
    stamper = Stamper(catalogue, platform)
    manifests = []
    for each, result in zip(placed, results, strict=True):
        if isinstance(result, jsonnet.Failure):
            findings += (_failed(each, failure) for failure in result.split())
            continue
        try:
            policies = take_policies(each, result.before_traits, result.objects)
            own = list(check_kinds(each, result.objects, catalogue))
            if own:
                findings += own
                continue
            findings += _changed_gpus(each, result, catalogue)
            objects = [result.objects[role] for role in sorted(result.objects)]
            findings += stamper.stamp(each, objects)
            manifest = _manifest(each, objects, catalogue)
            manifests += [manifest, network_manifest(each, policies, manifest)] if policies else [manifest]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            findings.append(_malformed(each, error))
    return manifests, findings


def _manifest(placed: Placed, objects: Sequence[Json], catalogue: Catalogue) -> Manifest:
    item, component = placed.contracted, placed.contracted.component
    return Manifest(
        component.env,
        placed.cluster.name,
        f"{workloads_folder(placed.cluster.name, component.tenant)}/{item.name}.yaml",
        objects,
        component.at(),
        component.tenant,
        component,
        item.type.lifecycle,
        workloads(objects, catalogue),
    )


def call_for(placed: Placed) -> Json:
    item, component = placed.contracted, placed.contracted.component
    return {
        "template": f"{item.type.folder}/template.jsonnet",
        "params": item.parameters,
        "patches": [
            {"patch": f"{trait.folder}/patch.jsonnet", "params": parameters, "permits": trait.permits}
            for trait, parameters in item.traits
        ],
        "ctx": {
            "name": item.name,
            "component": component.name,
            "tenant": component.tenant,
            "environment": component.env,
            "namespace": placed.tenant.namespace(component.env),
            "cluster": placed.cluster.name,
            "distribution": placed.cluster.distribution,
            "addons": placed.cluster.addons,
            "storageClasses": placed.cluster.storage_classes,
            "selector": {labels.NAME: item.name},
            "volumes": placed.volumes,
            "callers": {name: each.namespace(component.env) for name, each in placed.callers.items()},
            "placement": placed.placement and _placement(placed.placement),
        },
    }


def _placement(placement: Placement) -> Json:
    hardware, requests = placement.hardware, spelled(placement.budget)
    # A limit on CPU only throttles, and one on ephemeral storage evicts while the disk has room.
    limits = {name: amount for name, amount in requests.items() if name not in ("cpu", "ephemeral-storage")}
    return {
        "hardware": hardware.name,
        "resource": hardware.resource,
        "node": spelled(hardware.node),
        "pods": placement.pods,
        "gpus": placement.budget.get(hardware.resource or "", 0) // UNIT,
        "resources": {"requests": requests, "limits": limits},
        # As numbers, for types that divide a pod's budget among containers or with pods that have no GPUs.
        "budget": {
            "milliCpu": placement.budget.get("cpu", 0),
            "mebibytes": placement.budget.get("memory", 0) // MEBIBYTE,
        },
        "share": spelled(hardware.share(placement.budget.get(hardware.main_resource, 0))),
        "settings": hardware.settings,
        "topology": {name: level.label for name, level in hardware.topology.items()},
    }


def _blame(placed: Placed) -> str:
    item = placed.contracted
    return f"tell the platform team: see {listing([item.type.folder, *(trait.folder for trait, _ in item.traits)])}"


def _malformed(placed: Placed, error: Exception) -> Finding:
    """It is the catalogue's fault, unless the author wrote the objects out."""
    item, component = placed.contracted, placed.contracted.component
    detail = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    if not (raw := component.raw_objects):
        message = f"{item.type.name} renders a malformed object for {component.name}: {detail}"
        return component.finding(rules.TEMPLATE, message, component.at("type"), _blame(placed))
    # A ValueError starts with the value or the field that is wrong.
    explained = isinstance(error, ValueError | KeyError)
    detail = detail if explained else "a map, a list or a value stands where another belongs"
    culprit = detail.partition(" ")[0] if isinstance(error, ValueError) else None
    culprit = culprit.rpartition(".")[2] if culprit and " must be " in detail else culprit
    place = component.find(culprit, str(next(iter(raw))[0]))
    help = "check its fields and their indentation against its kind's reference"
    return component.finding(
        rules.SCHEMA, f"an object of {component.name} is malformed: {detail}", place, help
    )


def _failed(placed: Placed, failure: jsonnet.Failure) -> Finding:
    """A template that raises "FIELD: message" is reported at that field, or at that trait."""
    component = placed.contracted.component
    field, colon, message = failure.message.partition(": ")
    if failure.deliberate and colon and " " not in field:
        path = undotted(field, component.parameters)
        place = component.at_trait(field) if field in component.traits else component.at(*path)
        return component.finding(rules.INVALID_VALUE, message, place)
    message = f"{component.name} cannot be rendered: {failure.message}"
    help = f"raised at {failure.place}" if failure.place else _blame(placed)
    return component.finding(rules.TEMPLATE, message, component.at("type"), help)


def _changed_gpus(placed: Placed, result: jsonnet.Rendered, catalogue: Catalogue) -> Iterator[Finding]:
    resource = placed.placement and placed.placement.hardware.resource
    if result.before_traits is result.objects or not resource:
        return

    may_add = any(trait.permits.get("moreReplicas") for trait, _ in placed.contracted.traits)

    def gpus(objects: Json) -> int | set[int]:
        bodies = [body | {"metadata": {"name": role}} for role, body in objects.items()]
        each = [workload.replica.get(resource, 0) for workload in workloads(bodies, catalogue)]
        return set(each) if may_add else sum(each)

    if gpus(result.before_traits) != gpus(result.objects):
        component = placed.contracted.component
        message = f"a trait changes how many GPUs {component.name} asks for"
        yield component.finding(rules.TEMPLATE, message, component.at("traits"), _blame(placed))
