"""Corrects which endings of a Job's pods use a retry, mostly through an admission policy.

A Job's podFailurePolicy sees a pod's conditions and exit codes, and not the reasons: see Kubernetes'
pkg/controller/job/pod_failure_policy.go. So the policy rewrites a kubelet's last report, where the condition
DisruptionTarget does not match the cause. If the policy fails or is missing, the report stays as it is.
"""

from gpuplane.compile.objects import new_object
from gpuplane.model import labels
from gpuplane.model.catalogue import Kind
from gpuplane.model.manifests import Manifest, shared_folder
from gpuplane.model.platform import Cluster, Environment
from gpuplane.model.platform_kinds import ADMISSION_GROUP, MUTATING_POLICY
from gpuplane.model.pods import pod_templates
from gpuplane.model.quantities import DISK
from gpuplane.model.values import Json, dig

_LEAST_KUBERNETES = (1, 36)
"""The first version that serves mutating admission policies without a feature gate."""
_MOST_DISRUPTIONS = 20
_ONE_INDEX = {
    "completionMode": "Indexed",
    "completions": 1,
    "parallelism": 1,
    "backoffLimitPerIndex": 0,
    "maxFailedIndexes": 0,
}
_DISRUPTED, _UNPINNED = (
    {"type": name, "status": "True"} for name in ("DisruptionTarget", "TerminatedByKueue")
)
_MATCH = {
    # Once the Job has counted a pod, the kubelet may have its own way, or it would send its report again for ever.
    "not-yet-counted": "'batch.kubernetes.io/job-tracking' in object.metadata.?finalizers.orValue([])",
    "has-ended": "object.status.?phase.orValue('') in ['Failed', 'Succeeded']",
}
_VARIABLES = {
    "message": "object.status.?message.orValue('')",
    "conditions": "object.status.?conditions.orValue([])",
    "isDisrupted": "variables.conditions.exists(c, c.type == 'DisruptionTarget' && c.status == 'True')",
    # See `rejectPod` in pkg/kubelet/kubelet.go. It sets no condition.
    "isRejected": "variables.message.startsWith('Pod was rejected: ')",
    # See `evictionMessage` and `rankDiskPressureFunc` in pkg/kubelet/eviction/helpers.go. The kubelet begins with the
    # pod that is furthest over its request. Memory is left out, as a run cannot use more than it requests.
    "filledNode": "variables.message.matches('^The node was low on resource: (ephemeral-storage|inodes|pids)')",
    # Code that saves its work on SIGTERM often exits with 0, and the Job would take that for the end of the work.
    "wasCutShort": """
        object.status.phase == 'Succeeded' && oldObject.status.phase != 'Succeeded'
        && variables.isDisrupted && has(oldObject.metadata.deletionTimestamp)""",
}


def has_mutating_policies(cluster: Cluster) -> bool:
    """Returns whether a cluster's version of Kubernetes can run the policy."""
    return tuple(map(int, cluster.kubernetes.split(".")[:2])) >= _LEAST_KUBERNETES


def bound_disruptions(body: Json, kind: Kind, cluster: Cluster) -> None:
    """Limits how often a Job without retries starts again, where nothing else would end one that fills nodes' disks.

    Without the policy, that looks like a drain. A Job has only one count, so only a Job that needs none for its own
    failures can count both.

    A crash fails the pod's index, so a Job of one pod is given one. FailJob would also match a pod that Kueue has
    preempted, as `getFailJobMessage` in Kubernetes' pkg/controller/job/job_controller.go looks at untracked pods too.
    """
    if kind.group != "batch" or has_mutating_policies(cluster):
        return
    free = [{"action": "Ignore", "onPodConditions": [_DISRUPTED, _UNPINNED]}]
    for template, path, _ in pod_templates(body, kind):
        job = dig(body, path[:-1])
        has_limit = dig(template, ("spec", "containers", 0, "resources", "limits", DISK))
        if has_limit or dig(job, ("podFailurePolicy", "rules")) != free:
            continue
        if job.get("backoffLimit") == 0 and job.keys().isdisjoint(_ONE_INDEX):
            del job["backoffLimit"]
            job.update(_ONE_INDEX)
        if job.get("backoffLimitPerIndex") == 0:
            job["backoffLimitPerIndex"] = _MOST_DISRUPTIONS
            job["podFailurePolicy"]["rules"] = [
                {"action": "Ignore", "onPodConditions": [dict(_UNPINNED)]},
                {"action": "Count", "onPodConditions": [dict(_DISRUPTED)]},
                {"action": "FailIndex", "onExitCodes": {"operator": "NotIn", "values": [0]}},
            ]


def retry_policy(env: Environment, cluster: Cluster) -> Manifest:
    """Returns the file with an environment's policy and its binding. The API server's defaults are written out."""
    name, own = env.scoped("retries"), labels.for_environment(env.name)
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "resources": ["pods/status"],
        "operations": ["UPDATE"],
        "scope": "Namespaced",
    }
    spec = {
        "failurePolicy": "Ignore",
        "reinvocationPolicy": "Never",
        "matchConstraints": {
            "matchPolicy": "Equivalent",
            "namespaceSelector": {"matchLabels": own},
            "objectSelector": {},
            "resourceRules": [rule],
        },
        "matchConditions": _named(_MATCH),
        "variables": _named(_VARIABLES),
        "mutations": [
            _set_disrupted("isRejected", "True", "RejectedByKubelet"),
            _set_disrupted("filledNode", "False", "FilledNode"),
            _set("wasCutShort", "/status/phase", "'Failed'"),
        ],
    }
    version = f"{ADMISSION_GROUP}/v1"
    objects = [
        new_object(version, MUTATING_POLICY, name, labels=own, spec=spec),
        new_object(version, f"{MUTATING_POLICY}Binding", name, labels=own, spec={"policyName": name}),
    ]
    return Manifest(
        env.name, cluster.name, f"{shared_folder(cluster.name)}/retries.yaml", objects, env.origin
    )


def _named(expressions: dict[str, str]) -> list[Json]:
    return [{"name": name, "expression": " ".join(text.split())} for name, text in expressions.items()]


def _set_disrupted(variable: str, status: str, reason: str) -> Json:
    others = "variables.conditions.filter(c, c.type != 'DisruptionTarget')"
    condition = f"{{'type': 'DisruptionTarget', 'status': '{status}', 'reason': '{reason}'}}"
    return _set(variable, "/status/conditions", f"{others} + [dyn({condition})]")


def _set(variable: str, path: str, value: str) -> Json:
    """Returns a mutation that sets a field, if a variable is true."""
    expression = f"variables.{variable} ? [JSONPatch{{op: 'add', path: '{path}', value: {value}}}] : []"
    return {"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}
