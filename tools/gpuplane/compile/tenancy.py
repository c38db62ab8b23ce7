"""A tenant's namespace in one cluster, with its access, isolation and limits."""

from gpuplane.compile.monitoring.objects import state_label
from gpuplane.compile.openshift_ai import hardware_profiles
from gpuplane.compile.queues import tenant_queues
from gpuplane.compile.stamp import SERVICE_ACCOUNT
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.manifests import Manifest, tenancy_folder
from gpuplane.model.network import dns_rule, egress_rule
from gpuplane.model.platform import Cluster, Environment, Platform, Settings, Tenant
from gpuplane.model.quantities import UNIT, canonical
from gpuplane.model.values import Json

_RBAC = "rbac.authorization.k8s.io"
_NETWORKING = "networking.k8s.io/v1"
_READ = ["get", "list", "watch"]
_READABLE = {
    "": ("events", "namespaces", "pods", "pods/log", "resourcequotas", "serviceaccounts"),
    "apps": ("replicasets",),
    "discovery.k8s.io": ("endpointslices",),
    "events.k8s.io": ("events",),
    "kueue.x-k8s.io": ("localqueues", "workloads"),
    "metrics.k8s.io": ("pods",),
    "networking.k8s.io": ("networkpolicies",),
    "visibility.kueue.x-k8s.io": ("localqueues/pendingworkloads",),
}
MAX_SECRETS = 1000


def member_rules(catalogue: Catalogue, cluster: Cluster) -> list[Json]:
    """Members see all that gpuplane renders for them, and may delete pods and runs. They can create no pod."""
    readable = {group: set(resources) for group, resources in _READABLE.items()}
    deletable = {"": {"pods"}}
    for kind in catalogue.kinds.values():
        if not kind.is_offered_by(cluster):
            continue
        readable.setdefault(kind.group, set()).add(kind.resource)
        if kind.is_run:
            deletable.setdefault(kind.group, set()).add(kind.resource)
    grants = (
        (readable, _READ),
        (deletable, ["delete"]),
        ({"": {"pods/exec", "pods/portforward"}}, ["create", "get"]),
        ({"": {"secrets"}}, [*_READ, "create", "update", "patch", "delete"]),
    )
    return [
        {"apiGroups": [group], "resources": sorted(resources), "verbs": verbs}
        for by_group, verbs in grants
        for group, resources in sorted(by_group.items())
    ]


def tenancy_manifest(
    tenant: Tenant,
    env: Environment,
    cluster: Cluster,
    platform: Platform,
    settings: Settings,
    rules: list[Json],
) -> Manifest:
    namespace, own = tenant.namespace(env.name), labels.for_tenant(tenant, env.name)
    queue = platform.queue_hardware(tenant, env, cluster)

    def inside(
        api_version: str, kind: str, name: str, annotations: Json | None = None, **fields: object
    ) -> Json:
        metadata = {"name": name, "namespace": namespace, "labels": own}
        metadata |= {"annotations": annotations} if annotations else {}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}

    level = {f"pod-security.kubernetes.io/{mode}": tenant.pod_security for mode in ("enforce", "warn")}
    state = state_label(tenant, cluster)
    pull_secrets = [{"name": name} for name in tenant.image_pull_secrets]
    subjects = [{"apiGroup": _RBAC, "kind": "Group", "name": group} for group in tenant.groups]
    all_pods = {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    granted = [egress_rule(settings.egress[name]) for name in tenant.egress]
    objects = [
        {
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": namespace, "labels": own | level | state, "annotations": labels.KEEP},
        },
        inside(_NETWORKING, "NetworkPolicy", "default-deny", labels.KEEP, spec=all_pods),
        inside(
            _NETWORKING,
            "NetworkPolicy",
            "allow",
            spec=all_pods
            | {
                "ingress": [{"from": [{"podSelector": {}}]}],
                "egress": [{"to": [{"podSelector": {}}]}, dns_rule(cluster), *granted],
            }
            | {direction: [{}] for direction in tenant.open_network.get(env.name, ())},
        ),
        inside(
            "v1",
            "ServiceAccount",
            SERVICE_ACCOUNT,
            dict(tenant.service_account_annotations.get(env.name, {})),
            automountServiceAccountToken=False,
        )
        | ({"imagePullSecrets": pull_secrets} if pull_secrets else {}),
        inside(f"{_RBAC}/v1", "Role", "member", rules=rules),
        inside(
            f"{_RBAC}/v1",
            "RoleBinding",
            "member",
            roleRef={"apiGroup": _RBAC, "kind": "Role", "name": "member"},
        )
        | ({"subjects": subjects} if subjects else {}),
        # Nothing that Kueue counts: a workload admitted by borrowing would then have its pods refused.
        inside(
            "v1",
            "ResourceQuota",
            "limits",
            spec={
                "hard": {
                    "requests.storage": canonical("storage", tenant.storage),
                    "count/secrets": canonical("secrets", MAX_SECRETS * UNIT),
                    "services.loadbalancers": "0",
                    "services.nodeports": "0",
                }
            },
        ),
        *tenant_queues(tenant, env, cluster, queue),
        *hardware_profiles(tenant, env, cluster, queue, settings),
    ]
    path = f"{tenancy_folder(cluster.name, tenant.name)}/tenancy.yaml"
    return Manifest(env.name, cluster.name, path, objects, tenant.origin, tenant.name)
