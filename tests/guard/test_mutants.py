"""Seeded changes to Jobs and pods that the cluster takes: none that it still takes escapes its tenant's bounds.

The oracle reads the sources and the answer of the API server, and nothing of gpuplane's.
"""

import os
from copy import deepcopy
from random import Random

import pytest

from gpuplane.model.values import descend, dig
from tests.guard.conftest import IMAGE, NAMESPACE
from tests.testbed.client import ApiError, ApiWarning, ref
from tests.testbed.guard import bare_job
from tests.testbed.repository import Repository

ROUNDS = int(os.environ.get("MUTATION_ROUNDS", "1")) * 400
KUEUE = "kueue.x-k8s.io"
LABELS = {
    "cost/project": ["closed", ""],
    "cost/center": ["cc-2"],
    "cost/environment": ["dev"],
    "cost/component": ["chat"],
    "gpuplane.dev/hardware": ["cpu", "h100", "h100-spot", "h100-racked", "none"],
    "gpuplane.dev/type": ["training-job", "inference-service", "plain.job", "manifest", "other"],
    "gpuplane.dev/name": ["chat", "run.mine"],
    "gpuplane.dev/submitted": ["false"],
    "app.kubernetes.io/managed-by": ["gpuplane"],
    f"{KUEUE}/queue-name": ["closed-queue", "", "team-queue"],
    f"{KUEUE}/priority-class": ["low.prod", "serving.dev"],
    f"{KUEUE}/prebuilt-workload-name": ["other"],
    f"{KUEUE}/pod-group-name": ["other"],
    f"{KUEUE}/managed": ["true"],
}
ANNOTATIONS = {
    "gpuplane.dev/submitted-by": ["bob"],
    "gpuplane.dev/traits": ["spot-tolerant", "burst", "none"],
    f"{KUEUE}/pod-suspending-parent": ["deployment"],
    f"{KUEUE}/elastic-job": ["true"],
}
ANY_NODE = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/os", "operator": "Exists"}]}]}
POD = {
    "nodeSelector": [
        {},
        {"example.com/pool": "h100-spot"},
        {"example.com/pool": "cpu"},
        {"example.com/pool": "x"},
    ],
    "affinity": [{}, {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ANY_NODE}}],
    "tolerations": [[], [{"operator": "Exists"}], [{"key": "node.gpu/spot", "operator": "Exists"}]],
    "nodeName": ["node-1"],
    "schedulerName": ["mine"],
    "schedulingGates": [[], [{"name": "example.com/mine"}]],
    "serviceAccountName": ["default", "admin"],
    "automountServiceAccountToken": [True],
    "hostNetwork": [True],
}
JOB = {
    "suspend": [False],
    "managedBy": ["example.com/mine"],
    "manualSelector": [True],
    "parallelism": [0, 2, 100],
    "podReplacementPolicy": ["TerminatingOrFailed"],
}
OWNER = {"apiVersion": "batch/v1", "kind": "Job", "name": "published", "uid": "1", "controller": True}


def mutate(body, random):
    template = body if body["kind"] == "Pod" else dig(body, ("spec", "template"), {})
    holder = random.choice([body, template])
    table, path = random.choice(
        [(LABELS, ("metadata", "labels"))] * 3
        + [(ANNOTATIONS, ("metadata", "annotations")), (POD, ("spec",)), (POD, ("spec",)), (JOB, ("spec",))]
        + [({"ownerReferences": [[OWNER]]}, ("metadata",)), (None, ()), (None, ())]
    )
    if table is None:
        *above, last = random.choice([path for path, _ in descend(body) if path[0] in ("metadata", "spec")])
        if (*above, last) not in (("metadata",), ("metadata", "namespace")):
            del dig(body, above)[last]
        return
    target = template if table is POD else body if table is JOB else holder
    for step in path:
        target = target.setdefault(step, {})
    key = random.choice(sorted(table))
    target[key] = deepcopy(random.choice(table[key]))


def escapes(live, hardware):
    """Yields each way in which an object that the API server would store is outside its bounds."""
    is_pod, own = live["kind"] == "Pod", live["metadata"]["labels"]
    template = live if is_pod else live["spec"]["template"]
    pod, labels = template["spec"], template["metadata"]["labels"]
    selected = [
        name for name, spec in hardware.items() if spec["nodeLabels"].items() <= pod["nodeSelector"].items()
    ]
    taints = {taint["key"] for name in selected for taint in hardware[name].get("taints", ())}
    taints |= {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}
    taints |= (
        {"node.gpu/spot"}
        if "spot-tolerant" in live["metadata"]["annotations"].get("gpuplane.dev/traits", "")
        else set()
    )
    gates = [gate["name"] for gate in pod.get("schedulingGates", ())]
    marks = {*own, *labels, *live["metadata"]["annotations"], *template["metadata"].get("annotations", ())}
    owners = live["metadata"].get("ownerReferences", ())
    cost = {"cost/project": "team", "cost/center": "cc-1", "cost/environment": "prod"}
    holds = {
        "queue": own.get(f"{KUEUE}/queue-name") == "team-queue",
        "waits": f"{KUEUE}/admission" in gates if is_pod else live["spec"]["suspend"],
        "seen by Kueue": not any(owner.get("controller") for owner in owners)
        and "managedBy" not in live["spec"],
        "not exempt": not any(
            word in key for key in marks for word in ("prebuilt", "pod-group", "parent", "elastic")
        ),
        "hardware": selected == [labels["gpuplane.dev/hardware"]] == [own["gpuplane.dev/hardware"]],
        "taints": {toleration.get("key") for toleration in pod.get("tolerations", ())} <= taints,
        "scheduled": "nodeName" not in pod and pod["schedulerName"] == "default-scheduler",
        "cost": all(cost.items() <= some.items() and "cost/component" in some for some in (own, labels)),
        "sender": live["metadata"]["annotations"]["gpuplane.dev/submitted-by"] == "ada",
        "not published": labels["gpuplane.dev/name"] != "chat" and "app.kubernetes.io/managed-by" not in own,
        "no credentials": pod["serviceAccountName"] == "workload" and "serviceAccountToken" not in str(pod),
    }
    yield from (name for name, is_so in holds.items() if not is_so)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["Job", "Pod"])
def test_no_mutant_that_is_taken_escapes(site, tmp_path, kind):
    hardware = Repository(site.repo.root).specs("Hardware")
    [rendered] = site.member(tmp_path).reads("run", "team", "--dry-run", f"--image={IMAGE}")["items"]
    seeds = [bare_job("a", NAMESPACE, IMAGE), bare_job("a", NAMESPACE, IMAGE, gpus=0), rendered]
    if kind == "Pod":
        queue = {f"{KUEUE}/queue-name": "team-queue"}
        seeds = [
            overlaid(ref("v1", "Pod", "a", NAMESPACE), seed["spec"]["template"], queue) for seed in seeds
        ]
    assert [list(escapes(site.ada.create(seed, dry_run=True), hardware)) for seed in seeds] == [[]] * 3
    taken = refused = 0
    for number in range(ROUNDS):
        random = Random(number)
        body = deepcopy(random.choice(seeds))
        for _ in range(random.randint(1, 3)):
            mutate(body, random)
        try:
            live = site.ada.create(body, dry_run=True)
        except (ApiError, ApiWarning) as error:
            assert "failed calling webhook" not in str(error) or KUEUE in str(error), (number, body)
            refused += "guard.gpuplane.dev" in str(error)
        else:
            taken += 1
            assert list(escapes(live, hardware)) == [], (number, body)
    assert min(taken, refused) > ROUNDS // 10, (taken, refused)


def overlaid(pod, template, queue):
    labels = dig(template, ("metadata", "labels"))
    metadata = template.get("metadata", {}) | pod["metadata"] | ({"labels": labels | queue} if labels else {})
    return pod | {"metadata": metadata, "spec": template["spec"]}
