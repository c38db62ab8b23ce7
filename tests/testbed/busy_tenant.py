"""A tenant whose quota is full, and what must be the same in its cluster after it is renamed."""

from tests.testbed.client import holds
from tests.testbed.kueue import API as KUEUE
from tests.testbed.network_policies import Endpoint, allowed

CHAT = "type: inference-service\ngpus: 1\nport: 8000\ntraits: [allow-from: {tenants: [caller]}]"
_KINDS = {
    "v1": ("Pod", "Service", "ServiceAccount", "PersistentVolumeClaim"),
    "apps/v1": ("Deployment", "ReplicaSet"),
    "batch/v1": ("Job",),
    "networking.k8s.io/v1": ("NetworkPolicy",),
    "rbac.authorization.k8s.io/v1": ("RoleBinding",),
    KUEUE: ("LocalQueue", "Workload"),
}


def fill(repo, env):
    """`team` has 9 GPUs: 8 for `train`, and one for `chat`, which so has no room to roll."""
    repo.set("tenants/team/tenant.yaml", "team", quota={env: {"h100": {"gpus": 9, "borrow": 0}}})
    repo.tenant("caller", f"quota: {{{env}: {{h100: 0}}}}")
    repo.component("team", "train", f"gpus: 8\nenv: {env}")
    repo.component("team", "chat", f"{CHAT}\nenv: {env}")
    repo.component("team", "data", f"type: volume\nsize: 10Gi\nstorageClass: shared\nenv: {env}")


def identities(client, namespace):
    """The uid of each ClusterQueue and of all that the namespace has. None of it may be on its way out."""
    found = client.list(KUEUE, "ClusterQueue")
    found += [
        obj for api, kinds in _KINDS.items() for kind in kinds for obj in client.list(api, kind, namespace)
    ]
    assert not [obj["metadata"]["name"] for obj in found if "deletionTimestamp" in obj["metadata"]]
    return {(obj["kind"], obj["metadata"]["name"]): obj["metadata"]["uid"] for obj in found}


def admitted(client, namespace):
    return [item for item in client.list(KUEUE, "Workload", namespace) if holds(item, "Admitted")]


def can_call_chat(client, env):
    """Whether the live NetworkPolicies let the caller, and no stranger, reach the service's live pod."""
    [pod] = client.list("v1", "Pod", f"team-{env}", {"cost/component": "chat"})
    objects = [*client.list("v1", "Namespace"), *client.list("networking.k8s.io/v1", "NetworkPolicy")]
    chat = Endpoint(f"team-{env}", pod["metadata"]["labels"])
    return [allowed(objects, Endpoint(name), chat, 8000) for name in (f"caller-{env}", "default")] == [
        True,
        False,
    ]
