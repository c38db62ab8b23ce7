"""Renders placed components through their type's template and their traits' patches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpuplane.compile.kinds import check_kinds
from gpuplane.compile.network import network_manifest, take_policies, with_callers
from gpuplane.compile.stamp import Stamper
from gpuplane.compile.submitted import as_submitted
from gpuplane.engines import jsonnet
from gpuplane.model import labels, rules
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.components import Placed, Placement
from gpuplane.model.findings import Finding, listing
from gpuplane.model.manifests import Manifest, workloads_folder
from gpuplane.model.platform import Platform
from gpuplane.model.pods import workloads
from gpuplane.model.quantities import DISK, MEBIBYTE, UNIT, spelled
from gpuplane.model.values import Json, undotted


def render_components(
    placed: Sequence[Placed], catalogue: Catalogue, platform: Platform
) -> tuple[list[Manifest], list[Finding]]:
    """Renders, checks and stamps the objects of a batch of components, in one run of Jsonnet."""
    placed, findings = with_callers(placed, platform.tenants)
    calls = [_template_call(item, platform) for item in placed]
    results = jsonnet.render(catalogue.files, calls, {"kinds": catalogue.kinds_as_data()})
    stamper = Stamper(catalogue, platform)
    manifests = []
    for item, result in zip(placed, results, strict=True):
        if isinstance(result, jsonnet.Failure):
            findings += (_failed(item, failure) for failure in result.split())
            continue
        try:
            policies = take_policies(item, result.before_traits, result.objects)
            if refusals := list(check_kinds(item, result.objects, catalogue)):
                findings += refusals
                continue
            findings += _check_gpus_unchanged(item, result, catalogue)
            objects = [result.objects[role] for role in sorted(result.objects)]
            if item.contracted.component.submission:
                objects = as_submitted(item.contracted.component, objects, catalogue)
            findings += stamper.stamp(item, objects)
            manifest = _manifest(item, objects, catalogue)
            findings += (_warning(item, text) for text in result.warnings)
            manifests += [manifest, network_manifest(item, policies, manifest)] if policies else [manifest]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            findings.append(_malformed(item, error))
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
        "run" if component.submission else item.type.lifecycle,
        workloads(objects, catalogue),
    )


def _template_call(placed: Placed, platform: Platform) -> Json:
    """Returns what Jsonnet needs for one component: its template, patches, parameters and `ctx`."""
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
            "folder": placed.folder or item.name,
            "component": component.name,
            "tenant": component.tenant,
            "environment": component.env,
            "namespace": placed.tenant.namespace(component.env),
            "cluster": placed.cluster.name,
            "distribution": placed.cluster.distribution,
            "addons": placed.cluster.addons,
            "storageClasses": placed.cluster.storage_classes,
            "selector": {labels.NAME: item.label},
            "volumes": placed.volumes,
            "callers": {name: caller.namespace(component.env) for name, caller in placed.callers.items()},
            "egress": _egress(placed, platform),
            "placement": placed.placement and _placement(placed, placed.placement),
        },
    }


def _egress(placed: Placed, platform: Platform) -> list[Json]:
    """Returns the value of `ctx.egress`: the targets that the tenant's pods may reach."""
    if "egress" in placed.tenant.open_network.get(placed.env.name, ()):
        return [{"cidrs": ["0.0.0.0/0", "::/0"]}]
    return [platform.settings.egress[name] for name in placed.tenant.egress] if platform.settings else []


def _placement(placed: Placed, placement: Placement) -> Json:
    """Returns the value of `ctx.placement`."""
    hardware, requests = placement.hardware, spelled(placement.budget)
    declared = filter(None, (placed.cluster.pods, hardware.pods))
    # A limit on CPU only throttles. One on disk evicts while the disk has room, so a service has to ask for it.
    # A run needs it: an eviction from a full node uses no retry, and would repeat for ever.
    item = placed.contracted
    limits_disk = "disk" in item.parameters or item.type.lifecycle == "run" or item.type.batch
    unlimited = ("cpu",) if limits_disk else ("cpu", DISK)
    limits = {name: amount for name, amount in requests.items() if name not in unlimited}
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
        "envVars": {name: value for pods in declared for name, value in pods.variables.items()},
        "runtimeClass": runtime.runtime_class if (runtime := placed.cluster.runtime_of(hardware)) else None,
        "topology": {name: level.label for name, level in hardware.topology.items()},
    }


def _catalogue_help(placed: Placed) -> str:
    item = placed.contracted
    return f"tell the platform team: see {listing([item.type.folder, *(trait.folder for trait, _ in item.traits)])}"


def _malformed(placed: Placed, error: Exception) -> Finding:
    """Makes the finding for an object of the wrong shape. It blames the catalogue, unless the author wrote it."""
    item, component = placed.contracted, placed.contracted.component
    detail = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    if not (raw := component.raw_objects):
        message = f"{item.type.name} renders a malformed object for {component.name}: {detail}"
        return component.finding(rules.TEMPLATE, message, component.at("type"), _catalogue_help(placed))
    # A ValueError starts with the value or the field that is wrong.
    explained = isinstance(error, ValueError | KeyError)
    detail = detail if explained else "a field has the wrong type, such as a list in place of a map"
    culprit = detail.partition(" ")[0] if isinstance(error, ValueError) else None
    culprit = culprit.rpartition(".")[2] if culprit and " must be " in detail else culprit
    place = component.find(culprit, str(next(iter(raw))[0]))
    help = "check its fields and their indentation against its kind's reference"
    message = f"an object of {component.name} is malformed: {detail}"
    return component.finding(rules.SCHEMA, message, place, help)


def _failed(placed: Placed, failure: jsonnet.Failure) -> Finding:
    """Makes the finding for a Jsonnet error. "FIELD: message" is reported at that field, or at that trait."""
    component = placed.contracted.component
    field, colon, message = failure.message.partition(": ")
    if failure.deliberate and colon and " " not in field:
        path = undotted(field, component.parameters)
        place = component.at_trait(field) if field in component.traits else component.at(*path)
        return component.finding(rules.INVALID_VALUE, message, place)
    message = f"{component.name} cannot be rendered: {failure.message}"
    help = f"raised at {failure.place}" if failure.place else _catalogue_help(placed)
    return component.finding(rules.TEMPLATE, message, component.at("type"), help)


def _warning(placed: Placed, text: str) -> Finding:
    """Makes the finding for one of a template's warnings, which have the same form as its errors."""
    finding = _failed(placed, jsonnet.Failure(text, "", deliberate=True))
    return replace(finding, rule=rules.MAY_NOT_WORK, severity="warning")


def _check_gpus_unchanged(
    placed: Placed, result: jsonnet.Rendered, catalogue: Catalogue
) -> Iterator[Finding]:
    """Refuses traits that change the number of GPUs. One that permits `moreReplicas` may add equal replicas."""
    resource = placed.placement and placed.placement.hardware.resource
    if result.before_traits is result.objects or not resource:
        return

    may_add = any(trait.permits.get("moreReplicas") for trait, _ in placed.contracted.traits)

    def gpus(objects: Json) -> int | set[int]:
        bodies = [body | {"metadata": {"name": role}} for role, body in objects.items()]
        counts = [workload.replica.get(resource, 0) for workload in workloads(bodies, catalogue)]
        return set(counts) if may_add else sum(counts)

    if gpus(result.before_traits) != gpus(result.objects):
        component = placed.contracted.component
        message = f"a trait changes how many GPUs {component.name} asks for"
        yield component.finding(rules.TEMPLATE, message, component.at("traits"), _catalogue_help(placed))
