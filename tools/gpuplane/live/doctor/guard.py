"""Checks that the guard is in force wherever a tenant has `submit`."""

from gpuplane.cluster.client import ref
from gpuplane.cluster.errors import ApiError, guard_failure, guard_refusal
from gpuplane.compile.guard.objects import NAME, submitting_tenants, webhooks
from gpuplane.compile.network import NETWORK_POLICY
from gpuplane.live.doctor.subject import Results, Subject
from gpuplane.model import rules
from gpuplane.model.findings import Finding, listing
from gpuplane.model.objects import title
from gpuplane.model.platform import Tenant
from gpuplane.model.platform_kinds import RBAC_GROUP
from gpuplane.model.submitted import guard_namespace, submitter_role
from gpuplane.model.values import dig


def in_force(subject: Subject) -> Results:
    """Checks its webhooks, its certificate and its replicas, and then has it refuse a dry run."""
    env, cluster, client = subject.env, subject.cluster, subject.client
    if not (tenants := submitting_tenants(env, cluster, subject.platform)):
        return
    namespace, place = guard_namespace(env.name), tenants[0].origin.at("spec", "submit")
    look = f"see kubectl -n {namespace} get pods,certificates"
    live = [(wanted, client.find(wanted)) for wanted in webhooks(env, cluster, subject.catalogue)]
    is_granted = client.find(ref(f"{RBAC_GROUP}/v1", "ClusterRole", submitter_role(env)))
    if lacking := [
        title(wanted) for wanted, body in live if dig(body, ("webhooks", 0, "failurePolicy")) != "Fail"
    ]:
        if not is_granted:
            yield f"the guard of {env.name} has not been synced, so nobody can submit yet"
            return
        message = f"members can create what they like, as {cluster.name} does not enforce {listing(lacking)}"
        yield Finding(rules.GUARD, message, place, f"run gpuplane drift --env {env.name}, and sync")
        return
    if not all(dig(body, ("webhooks", 0, "clientConfig", "caBundle")) for _, body in live):
        message = f"nobody can submit to {cluster.name}, as the guard's webhooks have no certificate"
        yield Finding(
            rules.GUARD, message, place, f"see that cert-manager and its cainjector run, and {look}"
        )
        return
    deployment = client.find(ref("apps/v1", "Deployment", NAME, namespace))
    ready, wanted = dig(deployment, ("status", "readyReplicas"), 0), dig(deployment, ("spec", "replicas"), 2)
    if not ready:
        yield Finding(
            rules.GUARD, f"nobody can submit to {cluster.name}, as the guard is not running", place, look
        )
        return
    if dig(deployment, ("status", "replicas")) != dig(deployment, ("status", "updatedReplicas")):
        message = f"the guard in {cluster.name} still runs with the rules of an earlier release"
        yield Finding(rules.GUARD, message, place, f"if that lasts, {look}", "warning")
    elif ready < wanted:
        message = f"only {ready} of the guard's {wanted} replicas in {cluster.name} are ready"
        yield Finding(rules.GUARD, message, place, look, "warning")
    yield from _refuses(subject, tenants)


def _refuses(subject: Subject, tenants: list[Tenant]) -> Results:
    """Tries to open a namespace's network as one of its members. It is a dry run, so nothing is stored."""
    env, cluster = subject.env.name, subject.cluster.name
    synced = (tenant for tenant in tenants if tenant.groups and tenant.namespace(env) in subject.namespaces)
    if (tenant := next(synced, None)) is None:
        yield "no tenant with submit has a group and a namespace, so the guard was not tried"
        return
    body = ref(*NETWORK_POLICY, "gpuplane-doctor", tenant.namespace(env))
    body["spec"] = {"podSelector": {}, "ingress": [{}]}
    place = tenant.origin.at("spec", "submit")
    try:
        subject.client.try_create(body, strict=True, as_group=tenant.groups[0])
    except ApiError as error:
        if guard_failure(error):
            message = f"nobody can submit to {cluster}, as its API server gets no answer from the guard"
            yield Finding(rules.GUARD, message, place, error.detail)
        elif not guard_refusal(error):
            yield f"the guard was not tried as a member of {tenant.name}: {error.detail}"
    else:
        message = f"the guard in {cluster} lets the group {tenant.groups[0]} open its namespace to everyone"
        help = f"see that no wildcard gives that group every verb, and run gpuplane drift --env {env}"
        yield Finding(rules.GUARD, message, place, help)
