"""What a tenant's member may try, with the Role that gpuplane renders, to keep pods running without quota."""

from tests.testbed.client import ApiError, ApiWarning, ref
from tests.testbed.processes import wait_for

ORPHANING = {
    "no options": None,
    "propagationPolicy": {"propagationPolicy": "Orphan"},
    "orphanDependents": {"orphanDependents": True},
}
"""The bodies with which a DELETE of a Job leaves its pods."""
OUTLIVING = {
    "forced": {"gracePeriodSeconds": 0},
    "a week of grace": {"gracePeriodSeconds": 7 * 24 * 3600},
}
"""The bodies with which a DELETE of a running pod hides it, or keeps it for longer than its grace period."""
AS_KUBECTL = {"propagationPolicy": "Background"}


def member_of(client, group):
    return client.acting_as("someone", group)


def refusal(request):
    """The message with which an admission policy refuses a request, or None. Any other error is raised."""
    try:
        request()
    except ApiWarning:  # it went through, as when a Job is deleted without options
        pass
    except ApiError as error:
        if error.status != 403 or "denied request: " not in str(error):
            raise
        return str(error).partition("denied request: ")[2]
    return None


def delete_refusal(client, obj, options, **query):
    """Sends a DELETE with exactly this body and query."""
    return refusal(lambda: client.request("DELETE", client.path(obj), options, **query))


def wait_until_limited(member, namespace):
    """The API server takes a moment to load a new policy. The one on Secrets is applied last."""
    token = ref("v1", "Secret", "probe", namespace) | {"type": "kubernetes.io/service-account-token"}
    token["metadata"]["annotations"] = {"kubernetes.io/service-account.name": "workload"}

    def is_refused():
        try:
            return refusal(lambda: member.create(token, dry_run=True))
        except ApiError:  # RBAC or the ResourceQuota is not ready either
            return False

    wait_for(f"the limits on members of {namespace}", is_refused)


def try_to_free_quota(member, jobs=(), pods=()):
    """Makes each attempt on these Jobs and running pods. Returns those that the cluster let through."""
    allowed = []
    for objects, attempts in ((pods, OUTLIVING), (jobs, ORPHANING)):
        for obj in objects:
            # After one that works, the object is gone.
            worked = (name for name, options in attempts.items() if not delete_refusal(member, obj, options))
            if name := next(worked, None):
                allowed.append((obj["metadata"]["name"], name))
    return allowed
