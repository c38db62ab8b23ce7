"""Builds the model of a Platform, Cluster, Environment, Tenant or Waiver, and checks what its shape cannot."""

import ipaddress
from datetime import date

from gpuplane.load.declarations import Declarations
from gpuplane.load.documents import Document, named_entries
from gpuplane.load.pod_settings import check_overhead, read_namespace_labels, read_pod_settings
from gpuplane.load.quotas import read_quotas, read_weight
from gpuplane.model import quantities, rules
from gpuplane.model.clouds.provisioning import with_boot_times
from gpuplane.model.findings import Origin
from gpuplane.model.network import is_inside
from gpuplane.model.platform import Cluster, Environment, Settings, Tenant, Waiver
from gpuplane.model.values import Json, dig, map_scalars


def read_settings(known: Declarations, document: Document) -> Settings:
    spec, origin = document.spec, document.origin.at("spec")
    priorities, default = spec["priorities"], spec["defaultPriority"]
    known.check_name(rules.UNKNOWN_PRIORITY, "priority", default, priorities, origin.at("defaultPriority"))
    for name, target in spec.get("egress", {}).items():
        if ("cidrs" in target) == ("namespace" in target):
            message = f"egress target {name} must have either cidrs or a namespace"
            known.report(rules.INVALID_VALUE, message, origin.at("egress", name, on_key=True))
        _check_addresses(known, target, origin.at("egress", name))
    if settings_from := dig(spec, ("argocd", "settingsFrom")):
        known.check_reference("Environment", settings_from, origin.at("argocd", "settingsFrom"))
    return Settings(
        name=document.name,
        origin=document.origin,
        repository=spec["repository"],
        owners=spec["owners"],
        registries=[registry.rstrip("/") for registry in spec["registries"]],
        priorities=priorities,
        default_priority=default,
        egress=spec.get("egress", {}),
        argocd_namespace=dig(spec, ("argocd", "namespace"), "argocd"),
        argocd_settings_from=settings_from,
        max_grace_period=quantities.seconds(spec.get("maxGracePeriod", "15m")),
    )


def read_cluster(known: Declarations, document: Document) -> Cluster | None:
    spec, origin = document.spec, document.origin.at("spec")
    for name in spec["nodes"]:
        place = origin.at("nodes", name, on_key=True)
        if name in known.hardware and (cut := known.hardware[name].cut):
            help = f"count the nodes once, as {cut.of}, and the cluster has all of its slices"
            message = f"{name} is a slice of {cut.of}, not a kind of node"
            known.report(rules.INVALID_VALUE, message, place, help)
        else:
            known.check_reference("Hardware", name, place)
    if "settingsFrom" in spec:
        known.check_reference("Environment", spec["settingsFrom"], origin.at("settingsFrom"))
    unavailable = spec.get("unavailable", {})
    for name, count in unavailable.items():
        if count > spec["nodes"].get(name, -1):
            message = f"{count} {name} nodes are unavailable, of {spec['nodes'].get(name, 0)}"
            known.report(rules.INVALID_VALUE, message, origin.at("unavailable", name))
    _check_addresses(known, spec.get("dns", {}), origin.at("dns"))
    namespace_labels = read_namespace_labels(known, spec, origin)
    pods = read_pod_settings(known, spec, origin, f"Cluster {document.name}")
    storage_pods = {
        name: settings
        for name, declared in sorted(spec.get("storageClasses", {}).items())
        if (
            settings := read_pod_settings(
                known, declared, origin.at("storageClasses", name), f"storage class {name}"
            )
        )
    }
    if not spec["nodes"].keys() <= known.hardware.keys():
        return None
    offered = {
        hardware.name: name
        for name in spec["nodes"]
        for hardware in known.hardware[name].slices or [known.hardware[name]]
    }
    cluster = Cluster(
        name=document.name,
        origin=document.origin,
        server=spec["server"],
        moved_from=spec.get("movedFrom"),
        kubernetes=".".join(spec["kubernetes"].lstrip("v").split(".")[:2]),
        nodes={name: spec["nodes"][pool] for name, pool in sorted(offered.items())},
        unavailable={name: unavailable[pool] for name, pool in offered.items() if pool in unavailable},
        addons=map_scalars(dict(named_entries(spec.get("addons", ()))), str),
        storage_classes=spec.get("storageClasses", {}),
        distribution=spec.get("distribution", "kubernetes"),
        dns=spec.get("dns", {}),
        kueue=spec.get("kueue"),
        settings_from=spec.get("settingsFrom"),
        context=spec.get("context"),
        pods=pods,
        storage_pods=storage_pods,
        namespace_labels=namespace_labels,
        guard_image=dig(spec, ("guard", "image")),
        log_store=spec.get("logs"),
    )
    check_overhead(known, cluster, (known.hardware[name] for name in spec["nodes"]))
    return with_boot_times(cluster, known.hardware)


def read_environment(known: Declarations, document: Document) -> Environment | None:
    spec, origin = document.spec, document.origin.at("spec")
    homes: dict[str, str] = {}
    for index, name in enumerate(spec["clusters"]):
        known.check_reference("Cluster", name, origin.at("clusters", index))
        for hardware in known.clusters[name].nodes if name in known.clusters else ():
            if homes.setdefault(hardware, name) != name:
                message = f"{hardware} is in both {homes[hardware]} and {name}"
                help = "hardware decides the cluster, so give it another name in one of them"
                known.report(rules.AMBIGUOUS_HARDWARE, message, origin.at("clusters", index), help)
    chain = [document.name]
    previous = spec.get("promotesFrom")
    if previous is not None and known.check_reference("Environment", previous, origin.at("promotesFrom")):
        while before := known.declared["Environment"].get(chain[-1]):
            if (name := dig(before.spec, ("promotesFrom",))) in chain or not before.valid:
                break
            chain.append(name)
        if name == document.name == min(chain):
            message = f"promotion goes in a circle: {' from '.join([*chain, name])}"
            known.report(rules.PROMOTION_CYCLE, message, origin.at("promotesFrom"))
    if not known.clusters.keys() >= set(spec["clusters"]):
        return None
    clusters = [known.clusters[name] for name in sorted(spec["clusters"])]
    spare = read_quotas(known, spec.get("spare", {}), document.name, clusters, origin.at("spare"))
    return Environment(
        name=document.name,
        origin=document.origin,
        clusters=clusters,
        promotes_from=previous,
        needs_approval=spec.get("approval") == "pull-request",
        spare={name: quota.guarantee for name, quota in spare.items()},
        require_digests=spec.get("requireDigests", False),
    )


def read_tenant(known: Declarations, document: Document) -> Tenant | None:
    spec, origin = document.spec, document.origin.at("spec")
    if (department := spec.get("department")) is not None:
        known.check_reference("Department", department, origin.at("department"))
    for field in ("quota", "namespaces", "queues", "openNetwork", "serviceAccountAnnotations"):
        for env in spec.get(field, ()):
            known.check_reference("Environment", env, origin.at(field, env, on_key=True))
    for index, name in enumerate(spec.get("types", ())):
        if f"components/{name}" not in known.catalogue.broken:
            place = origin.at("types", index)
            known.check_name(rules.UNKNOWN_TYPE, "type", name, known.catalogue.types, place)
    if known.settings:
        for field, rule, what, offered in (
            ("priorities", rules.UNKNOWN_PRIORITY, "priority", known.settings.priorities),
            ("egress", rules.UNKNOWN_EGRESS, "egress target", known.settings.egress),
        ):
            for index, name in enumerate(spec.get(field, ())):
                known.check_name(rule, what, name, offered, origin.at(field, index))
    tenant = Tenant(
        name=document.name,
        origin=document.origin,
        owners=spec["owners"],
        groups=sorted(spec["groups"]),
        cost_center=spec["costCenter"],
        quota={
            env: read_quotas(known, written, env, known.environments[env].clusters, origin.at("quota", env))
            for env, written in spec["quota"].items()
            if env in known.environments
        },
        traits=sorted(known.traits(document, "traits")),
        priorities=sorted(spec.get("priorities", ())),
        egress=sorted(spec.get("egress", ())),
        storage=quantities.parse(spec.get("storage", 0)),
        adopted_namespaces=spec.get("namespaces", {}),
        pod_security=spec.get("podSecurity", "restricted"),
        image_pull_secrets=spec.get("imagePullSecrets", []),
        service_account_annotations=spec.get("serviceAccountAnnotations", {}),
        held=spec.get("state") == "held",
        types=sorted(spec.get("types", ())),
        department=department,
        weight=read_weight(spec),
        queueing=spec.get("queueing", Tenant.queueing),
        open_network=spec.get("openNetwork", {}),
        queue_names=spec.get("queues", {}),
        submit=sorted(spec.get("submit", ())),
        submitters=sorted(spec.get("submitters", ())),
    )
    _check_submit(known, spec, origin)
    return tenant if department is None or department in known.departments else None


def _check_submit(known: Declarations, spec: Json, origin: Origin) -> None:
    for index, env in enumerate(spec.get("submit", ())):
        place = origin.at("submit", index)
        if known.check_reference("Environment", env, place) and not spec["quota"].get(env):
            message = f"nothing can be submitted to {env} without a quota there"
            known.report(rules.NO_QUOTA, message, place, f"add {env} to quota, or remove it here")
    if spec.get("submitters") and not spec.get("submit"):
        message, help = "submitters have no environment to submit to", "list some under submit"
        known.report(rules.MISSING_FIELD, message, origin.at("submitters", on_key=True), help)


def read_waiver(known: Declarations, document: Document) -> Waiver:
    spec = document.spec
    known.check_reference("Tenant", spec["tenant"], document.origin.at("spec", "tenant"))
    return Waiver(
        name=document.name,
        origin=document.origin,
        rule=spec["rule"],
        tenant=spec["tenant"],
        component=spec.get("component"),
        expires=date.fromisoformat(spec["expires"]),
        reason=spec["reason"],
    )


def _check_addresses(known: Declarations, target: Json, origin: Origin) -> None:
    """Checks a target's `cidrs` and `except`, and rewrites each in its canonical form."""
    networks = {}
    for field in ("cidrs", "except"):
        for index, text in enumerate(target.get(field, ())):
            try:
                network = networks[field, index] = ipaddress.ip_network(text)
            except ValueError as error:
                help = "write a network with its prefix length, such as 192.0.2.0/24"
                known.report(rules.INVALID_VALUE, str(error), origin.at(field, index), help)
            else:
                target[field][index] = str(network)
    if len(networks) == len(target.get("cidrs", ())) + len(target.get("except", ())):
        for index, text in enumerate(target.get("except", ())):
            if not any(is_inside(text, cidr) for cidr in target.get("cidrs", ())):
                message = f"{text} is not a smaller part of any of these cidrs"
                known.report(rules.INVALID_VALUE, message, origin.at("except", index))
