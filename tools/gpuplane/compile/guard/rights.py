"""Renders what `submit` grants, and the limits that come with it."""

from gpuplane.compile.objects import Resource, new_object, rbac_rules, tenant_object
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.platform import Cluster, Environment, Tenant
from gpuplane.model.platform_kinds import RBAC_GROUP
from gpuplane.model.quantities import UNIT, canonical
from gpuplane.model.submitted import MOST_OBJECTS, submitter_role
from gpuplane.model.values import Json

_RUNS = "authorizer.group('gpuplane.dev').resource('runs').namespace(request.namespace)"
IS_SUBMITTER = f"{_RUNS}.check('submit').allowed() && !{_RUNS}.check('anything').allowed()"
"""Only our ClusterRole names that verb. Administrators and Argo CD have it through a wildcard, like any other."""


def runs_of(catalogue: Catalogue, cluster: Cluster) -> list[Resource]:
    """Lists what runs pods and can be submitted. Members may delete these without `submit` too."""
    kinds = (kind for kind in catalogue.kinds.values() if kind.is_run and kind.is_offered_by(cluster))
    return [("", "pods"), *((kind.group, kind.resource) for kind in kinds)]


def parts_of(catalogue: Catalogue, cluster: Cluster) -> list[Resource]:
    """Lists what a submitted run may bring along."""
    kinds = (kind for kind in catalogue.kinds.values() if kind.part_of_runs and kind.is_offered_by(cluster))
    return [("networking.k8s.io", "networkpolicies"), *((kind.group, kind.resource) for kind in kinds)]


def cluster_role(env: Environment, cluster: Cluster, catalogue: Catalogue) -> Json:
    """Returns the rights of all who may submit.

    They are in the guard's own file and come after its webhooks, so a tenant's binding that is synced first gives none.
    """
    grants = (
        ([*runs_of(catalogue, cluster), *parts_of(catalogue, cluster)], ["create", "patch", "delete"]),
        ([("", "pods/attach")], ["create", "get"]),
        ([("gpuplane.dev", "runs")], ["submit"]),
    )
    own, rules = labels.for_environment(env.name), rbac_rules(grants)
    return new_object(f"{RBAC_GROUP}/v1", "ClusterRole", submitter_role(env), labels=own, rules=rules)


def submitter_accounts(tenant: Tenant, env: Environment) -> list[Json]:
    """Returns a tenant's submitters as the subjects of a RoleBinding."""
    pairs = (text.split("/") for text in (tenant.submitters if env.name in tenant.submit else ()))
    return [{"kind": "ServiceAccount", "name": name, "namespace": namespace} for namespace, name in pairs]


def tenant_rights(
    tenant: Tenant, env: Environment, cluster: Cluster, catalogue: Catalogue, subjects: Json
) -> list[Json]:
    """Returns a tenant's binding, and the quotas that keep what it submits from filling etcd."""
    if env.name not in tenant.submit:
        return []
    role = {"apiGroup": RBAC_GROUP, "kind": "ClusterRole", "name": submitter_role(env)}
    most = canonical("objects", MOST_OBJECTS * UNIT)
    counts = {
        f"count/{name}.{group}".removesuffix("."): most
        for group, name in sorted([*runs_of(catalogue, cluster), *parts_of(catalogue, cluster)])
    }
    # The guard gives every submitted pod a deadline. A run's pods have none, so this cannot keep one from starting.
    of_pods = {"hard": {"count/pods": counts.pop("count/pods")}, "scopes": ["Terminating"]}
    return [
        tenant_object(tenant, env.name, "v1", "ResourceQuota", "submitted", spec={"hard": counts}),
        tenant_object(tenant, env.name, "v1", "ResourceQuota", "submitted-pods", spec=of_pods),
        tenant_object(
            tenant, env.name, f"{RBAC_GROUP}/v1", "RoleBinding", "submitter", roleRef=role, **subjects
        ),
    ]
