"""Renders a tenant's namespace in one cluster, with its access rules, isolation and limits."""

from functools import partial

from gpuplane.compile.addons.openshift_ai import hardware_profiles
from gpuplane.compile.guard.rights import runs_of, submitter_accounts, tenant_rights
from gpuplane.compile.monitoring.objects import state_label
from gpuplane.compile.network import NETWORK_POLICY
from gpuplane.compile.objects import new_object, rbac_rules, tenant_object
from gpuplane.compile.queues import tenant_queues
from gpuplane.compile.stamp import SERVICE_ACCOUNT
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.clouds.distributions import namespace_labels
from gpuplane.model.manifests import Manifest, tenancy_path
from gpuplane.model.network import dns_rule, egress_rule
from gpuplane.model.objects import KUEUE_GROUP
from gpuplane.model.platform import Cluster, Environment, Platform, Settings, Tenant
from gpuplane.model.platform_kinds import RBAC_GROUP
from gpuplane.model.quantities import UNIT, canonical
from gpuplane.model.values import Json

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


def member_rules(catalogue: Catalogue, cluster: Cluster, *, may_cancel: bool) -> list[Json]:
    """Returns the RBAC rules for a tenant's members.

    They see all that gpuplane renders for them, and may delete pods and runs. They cannot create pods.
    `member_limits.py` narrows the verbs that write, and a new one needs a row in docs/clusters.md.
    """
    readable = [(group, name) for group, names in _READABLE.items() for name in names]
    readable += [
        (kind.group, kind.resource) for kind in catalogue.kinds.values() if kind.is_offered_by(cluster)
    ]
    grants = (
        (readable, _READ),
        (runs_of(catalogue, cluster), ["delete"]),
        ([("", "pods/exec"), ("", "pods/portforward")], ["create", "get"]),
        ([("", "secrets")], [*_READ, "create", "update", "patch", "delete"]),
        ([(KUEUE_GROUP, "workloads")] if may_cancel else [], ["patch"]),
    )
    return rbac_rules(grants)


def tenancy_manifest(
    tenant: Tenant,
    env: Environment,
    cluster: Cluster,
    platform: Platform,
    settings: Settings,
    catalogue: Catalogue,
    rules: list[Json],
) -> Manifest:
    """Returns the file with all that the platform gives a tenant in one cluster. `rules` is from `member_rules`."""
    queue = platform.queue_hardware(tenant, env, cluster)
    level = {f"pod-security.kubernetes.io/{mode}": tenant.pod_security for mode in ("enforce", "warn")}
    own = labels.for_tenant(tenant, env.name) | level | state_label(tenant, env.name, cluster)
    own |= namespace_labels(cluster)

    all_pods = {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    granted = [egress_rule(settings.egress[name]) for name in tenant.egress]
    allowed: Json = {
        "ingress": [{"from": [{"podSelector": {}}]}],
        "egress": [{"to": [{"podSelector": {}}]}, dns_rule(cluster), *granted],
    } | {direction: [{}] for direction in tenant.open_network.get(env.name, ())}

    annotations = tenant.service_account_annotations.get(env.name)
    account: Json = {"annotations": annotations, "automountServiceAccountToken": False}
    if tenant.image_pull_secrets:
        account["imagePullSecrets"] = [{"name": name} for name in tenant.image_pull_secrets]
    members = [{"apiGroup": RBAC_GROUP, "kind": "Group", "name": group} for group in tenant.groups]
    members += submitter_accounts(tenant, env)
    subjects: Json = {"subjects": members} if members else {}
    binding: Json = {"roleRef": {"apiGroup": RBAC_GROUP, "kind": "Role", "name": "member"}} | subjects

    # It limits nothing that Kueue counts, or a workload admitted by borrowing would have its pods refused.
    limits = {
        "requests.storage": canonical("storage", tenant.storage),
        "count/secrets": canonical("secrets", MAX_SECRETS * UNIT),
        "services.loadbalancers": "0",
        "services.nodeports": "0",
    }
    in_namespace = partial(tenant_object, tenant, env.name)
    objects = [
        new_object("v1", "Namespace", tenant.namespace(env.name), labels=own, annotations=labels.KEEP),
        in_namespace(*NETWORK_POLICY, "default-deny", annotations=labels.KEEP, spec=all_pods),
        in_namespace(*NETWORK_POLICY, "allow", spec=all_pods | allowed),
        in_namespace("v1", "ServiceAccount", SERVICE_ACCOUNT, **account),
        in_namespace(f"{RBAC_GROUP}/v1", "Role", "member", rules=rules),
        in_namespace(f"{RBAC_GROUP}/v1", "RoleBinding", "member", **binding),
        in_namespace("v1", "ResourceQuota", "limits", spec={"hard": limits}),
        *tenant_rights(tenant, env, cluster, catalogue, subjects),
        *tenant_queues(tenant, env, cluster, queue),
        *hardware_profiles(tenant, env, cluster, queue, settings),
    ]
    path = tenancy_path(cluster.name, tenant.name)
    return Manifest(env.name, cluster.name, path, objects, tenant.origin, tenant.name)
