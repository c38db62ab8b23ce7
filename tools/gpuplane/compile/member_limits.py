"""Renders the admission policies that limit how members use their Role. RBAC cannot look into a request.

Each environment has its own in each cluster, and they select its namespaces by label. Every field that the API
server would fill in is written out, so that the live objects equal the published ones.
"""

import json
from collections.abc import Iterable, Mapping, Sequence

from gpuplane.compile.guard.rights import IS_SUBMITTER, runs_of
from gpuplane.compile.objects import Resource, admission_rules, new_object
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.manifests import Manifest, shared_folder
from gpuplane.model.objects import KUEUE_GROUP
from gpuplane.model.platform import Cluster, Environment
from gpuplane.model.platform_kinds import ADMISSION_GROUP, ADMISSION_POLICY
from gpuplane.model.values import Json

MAX_SECRET_KIB = 128
_API_VERSION = f"{ADMISSION_GROUP}/v1"
_PODS = "authorizer.group('').resource('pods').namespace(request.namespace)"
# A member is known by rights, so that no list of groups or controllers has to be kept. Kubelets and Kubernetes'
# controllers may not exec. Administrators and Argo CD may update pods, which is more than these policies guard.
_IS_MEMBER = [
    {"name": "may-exec", "expression": f"{_PODS}.subresource('exec').check('create').allowed()"},
    {"name": "may-not-update-pods", "expression": f"!{_PODS}.check('update').allowed()"},
]
_APPLICATION_NAME = "[.](gpuplane|shared|tenancy|workloads)$"


def member_limits(env: Environment, cluster: Cluster, catalogue: Catalogue) -> Manifest:
    """Returns the file with an environment's admission policies, and their bindings, in one cluster."""
    objects = [*_deletes(env, cluster, catalogue), *_cancels(env), *_secrets(env)]
    path = f"{shared_folder(cluster.name)}/members.yaml"
    return Manifest(env.name, cluster.name, path, objects, env.origin)


def _deletes(env: Environment, cluster: Cluster, catalogue: Catalogue) -> list[Json]:
    """Refuses the deletes after which pods run without quota for longer than their own grace period."""
    runs = sorted({kind.kind for kind in catalogue.kinds.values() if kind.is_run})
    variables = {
        # This imitates `shouldOrphanDependents` in k8s.io/apiserver/pkg/registry/generic/registry/store.go. Of the
        # kinds that can be runs, only Job orphans by default.
        "orphans": """
            has(request.options.orphanDependents) ? request.options.orphanDependents == true
            : has(request.options.propagationPolicy) ? request.options.propagationPolicy == 'Orphan'
            : request.resource.group == 'batch' || 'orphan' in oldObject.metadata.?finalizers.orValue([])""",
        "isPod": "request.resource.group == '' && request.resource.resource == 'pods'",
        # For any other pod, the API server itself sets the grace period to 0.
        "holdsNode": """
            variables.isPod && has(oldObject.spec.nodeName)
            && !(oldObject.status.phase in ['Succeeded', 'Failed'])""",
        "ownGrace": "oldObject.spec.terminationGracePeriodSeconds",
        "grace": "request.options.?gracePeriodSeconds.orValue(variables.ownGrace)",
        "parents": f"oldObject.metadata.?ownerReferences.orValue([]).filter(owner, owner.kind in {runs})",
        "command": """
            'kubectl delete -n ' + request.namespace + ' ' + request.resource.resource + '/'
            + oldObject.metadata.name""",
    }
    parent = "variables.parents[0].kind.lowerAscii() + '/' + variables.parents[0].name"
    validations = [
        _require(
            "!variables.orphans",
            "This delete would leave behind what the object owns, and pods would run without quota. "
            "Send propagationPolicy: Background, or run: ",
            "variables.command",
        ),
        # The run's controller would make the part again, even after Kueue took back the quota of a finished one.
        _require(
            "variables.isPod || size(variables.parents) == 0",
            "This is part of a run, which would start it again. To delete the whole run: ",
            f"'kubectl delete -n ' + request.namespace + ' ' + {parent}",
        ),
        # The kubelet takes 0 as not given: see `calculateEffectiveGracePeriod` in pkg/kubelet/pod_workers.go.
        _require(
            "!variables.holdsNode || variables.grace > 0 || variables.ownGrace == 0",
            "A forced delete hides a pod that still holds its node. If the node is down, ask an administrator. "
            "To end the pod at once, run: ",
            "variables.command + ' --now'",
        ),
        _require(
            "!variables.holdsNode || variables.grace <= variables.ownGrace",
            "A pod may not take longer to end than its own grace period, because others wait for its place. Run: ",
            "variables.command",
        ),
    ]
    return _policy(env, "deletes", ["DELETE"], runs_of(catalogue, cluster), validations, variables)


def _cancels(env: Environment) -> list[Json]:
    """Lets members change a Workload in one way only: by deactivating it, under their own name."""

    def same(part: str, but: Sequence[str]) -> str:
        new, old = f"dyn(object).{part}", f"dyn(oldObject).{part}"
        kept = f"{old}.all(key, key in {but} || key in {new})"
        return f"{kept} && {new}.all(key, key in {but} || key in {old} && {new}[key] == {old}[key])"

    who = f"metadata.?annotations[?'{labels.CANCELLED_BY}'].orValue('')"
    conditions = (
        "oldObject.spec.?active.orValue(true) && !object.spec.?active.orValue(true)",
        same("spec", ["active"]),
        same("metadata", ["annotations", "generation", "managedFields", "resourceVersion"]),
        same("metadata.?annotations.orValue({})", [labels.CANCELLED_BY]),
        f"object.{who} in ['', request.userInfo.username]",
        "size('%s'.format([object])) <= size('%s'.format([oldObject])) + 4096",
    )
    message = (
        "Members can only deactivate a Workload, as gpuplane cancel does. To start it again: gpuplane rerun."
    )
    validations = [_require(" && ".join(conditions), message)]
    # A submitter, such as a workflow's controller, may have rights of its own that a member lacks.
    # The cost limit of one expression allows only two checks of rights, and a third refuses the request.
    may_exec, may_not_update = _IS_MEMBER
    senders = [may_exec] + [
        {"name": f"member-or-submitter-{index}", "expression": f"{may_not_update['expression']} || {check}"}
        for index, check in enumerate(IS_SUBMITTER.split(" && "), 1)
    ]
    return _policy(env, "cancels", ["UPDATE"], [(KUEUE_GROUP, "workloads")], validations, {}, senders)


def _secrets(env: Environment) -> list[Json]:
    """Refuses the Secrets that give new rights, or that can harm other tenants."""
    tracking = "metadata.?annotations[?'argocd.argoproj.io/tracking-id'].orValue('')"
    validations = [
        _require(
            "object.type != 'kubernetes.io/service-account-token'",
            "Members cannot make tokens for service accounts. Use a Secret of another type.",
        ),
        # What others have put on a Secret, such as External Secrets, may stay.
        _require(
            """
            object.metadata.?finalizers.orValue([]).all(name,
            oldObject != null && name in oldObject.metadata.?finalizers.orValue([]))""",
            "A finalizer would block whatever has to delete this Secret. Remove metadata.finalizers.",
        ),
        _require(
            f"object.{tracking} == '' || oldObject != null && object.{tracking} == oldObject.{tracking}",
            "Argo CD would take this Secret for its own. Remove the annotation argocd.argoproj.io/tracking-id.",
        ),
        _require(
            f"""
            ['app.kubernetes.io/instance', 'argocd.argoproj.io/instance'].all(key,
            !object.metadata.?labels[?key].orValue('').matches('{_APPLICATION_NAME}')
            || oldObject != null && object.metadata.labels[key] == oldObject.metadata.?labels[?key].orValue(''))""",
            "Argo CD would take this Secret for its own. Remove the label that names an Application.",
        ),
        # The whole object counts, because labels and managed fields can be as large as the data.
        _require(
            f"size('%s'.format([object])) <= {MAX_SECRET_KIB * 1024}",
            f"A Secret may take {MAX_SECRET_KIB} KiB, with its metadata and its data in base64. Split it, or keep "
            "large files on a volume. kubectl apply stores the data twice, and kubectl create does not.",
        ),
    ]
    return _policy(env, "secrets", ["CREATE", "UPDATE"], [("", "secrets")], validations, {})


def _require(condition: str, message: str, ending: str = "") -> Json:
    """Returns a validation. `ending` is an expression whose value ends the message."""
    text = {"messageExpression": f"{json.dumps(message)} + {ending}"} if ending else {"message": message}
    return {"expression": _one_line(condition), **text, "reason": "Forbidden"}


def _policy(
    env: Environment,
    subject: str,
    operations: Sequence[str],
    resources: Iterable[Resource],
    validations: Sequence[Json],
    variables: Mapping[str, str],
    senders: Sequence[Json] = _IS_MEMBER,
) -> list[Json]:
    """Returns a policy on what members do to these resources, and its binding."""
    name, own = env.scoped(f"member-{subject}"), labels.for_environment(env.name)
    spec: Json = {
        "failurePolicy": "Fail",
        "matchConstraints": {
            "matchPolicy": "Equivalent",
            "namespaceSelector": {"matchLabels": own},
            "objectSelector": {},
            "resourceRules": admission_rules(operations, resources),
        },
        "matchConditions": senders,
    }
    if variables:
        spec["variables"] = [{"name": key, "expression": _one_line(text)} for key, text in variables.items()]
    binding = {"policyName": name, "validationActions": ["Deny"]}
    return [
        new_object(
            _API_VERSION, ADMISSION_POLICY, name, labels=own, spec=spec | {"validations": validations}
        ),
        new_object(_API_VERSION, f"{ADMISSION_POLICY}Binding", name, labels=own, spec=binding),
    ]


def _one_line(expression: str) -> str:
    return " ".join(expression.split())
