"""Builds `data.gpuplane`, which is all that policies know besides the object that they check."""

from datetime import date

from gpuplane.gate.policy.files import Policies, conftest_rules
from gpuplane.model import flavors
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.network import dns_rule, egress_rule
from gpuplane.model.platform import Cluster, Environment, Hardware, Platform, Settings
from gpuplane.model.quantities import spelled
from gpuplane.model.submitted import guard_namespace, submitter_role
from gpuplane.model.values import Json


def policy_context(
    env: Environment,
    platform: Platform,
    settings: Settings,
    catalogue: Catalogue,
    policies: Policies,
    today: date,
) -> Json:
    """Returns `data.gpuplane` for one environment. The pipeline fills in `published` later, by namespace."""
    tenants = [tenant for tenant in platform.tenants.values() if tenant.quota.get(env.name)]
    return {
        "environment": {"name": env.name, "requireDigests": env.require_digests},
        "registries": settings.registries,
        "priorities": settings.priorities,
        "defaultPriority": settings.default_priority,
        "argocd": {"namespace": settings.argocd_namespace},
        "guard": {"namespace": guard_namespace(env.name), "role": submitter_role(env)},
        "maxGracePeriod": settings.max_grace_period,
        "kinds": catalogue.kinds_as_data(),
        "types": {
            name: {
                "lifecycle": definition.lifecycle,
                "batch": definition.batch,
                "priority": definition.default_priority(settings),
                "grant": definition.needs_grant,
                "permits": definition.permits,
            }
            for name, definition in catalogue.types.items()
        },
        "traits": {
            name: {"grant": trait.needs_grant, "permits": trait.permits}
            for name, trait in catalogue.traits.items()
        },
        "hardware": {
            name: _hardware(platform.hardware[name], cluster, platform)
            for cluster in env.clusters
            for name in cluster.nodes
        },
        "namespaces": {tenant.namespace(env.name): tenant.name for tenant in tenants},
        "clusterQueues": {tenant.cluster_queue(env.name): tenant.name for tenant in tenants},
        "tenants": {
            tenant.name: {
                "namespace": tenant.namespace(env.name),
                "queue": tenant.local_queue(env.name),
                "clusterQueue": tenant.cluster_queue(env.name),
                "costCenter": tenant.cost_center,
                "groups": tenant.groups,
                "traits": tenant.traits,
                "types": tenant.types,
                "priorities": tenant.priorities,
                "egress": tenant.egress,
                "hardware": list(tenant.quota[env.name]),
                "podSecurity": tenant.pod_security,
                "openNetwork": tenant.open_network.get(env.name, []),
                "submit": env.name in tenant.submit,
                "submitters": tenant.submitters,
            }
            for tenant in tenants
        },
        "egress": {name: egress_rule(target) for name, target in settings.egress.items()},
        "addons": [cluster.addons for cluster in env.clusters],
        "dns": [dns_rule(cluster) for cluster in env.clusters],
        "waivers": [
            {
                "rule": waiver.rule,
                "tenant": waiver.tenant,
                "component": waiver.component,
                "expires": waiver.expires.isoformat(),
            }
            for waiver in platform.waivers
            if waiver.expires >= today
        ],
        "published": {},
        "conftestRules": conftest_rules(policies),
    }


def _hardware(hardware: Hardware, cluster: Cluster, platform: Platform) -> Json:
    runtime = cluster.runtime_of(hardware)
    layers = filter(None, (cluster.pods, hardware.pods, *cluster.storage_pods.values()))
    classes = cluster.storage_classes.values()
    return {
        "resource": hardware.resource,
        "tolerations": hardware.tolerations,
        "nodeLabels": hardware.node_labels,
        "nodeAffinity": flavors.terms_for(hardware, cluster, platform),
        "storageLabels": sorted({key for declared in classes for key in declared.get("nodeLabels", ())}),
        "packed": hardware.is_packed,
        "runtimeClass": runtime and runtime.runtime_class,
        "overhead": spelled(runtime.overhead) if runtime else {},
        "deviceClass": hardware.device_class,
        "requiresTraits": hardware.requires_traits,
        "podAnnotations": [layer.annotations for layer in layers],
        "networkDevices": hardware.network_devices,
        "settings": hardware.settings,
    }
