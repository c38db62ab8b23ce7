"""Bringing each component of `status_sources` into the state that it is named for."""

from tests.testbed.client import holds, ref
from tests.testbed.kueue_records import admission, mark, pending, short_of_quota, stamp
from tests.testbed.processes import wait_for
from tests.testbed.workloads import renamed, running_pods

HOSTILE = "gone \x1b[2J\n::error::x"


def report(client, pod, state, phase="Pending", **more):
    """What a kubelet says of a container that does not run."""
    [container] = pod["spec"]["containers"]
    status = {"name": container["name"], "image": container["image"], "ready": False, "restartCount": 0}
    changes = {
        "phase": phase,
        "conditions": [{"type": "Ready", "status": "False"}],
        "containerStatuses": [status | {"state": state} | more],
    }
    client.patch(pod, {"status": changes}, subresource="status", manager="kubelet")


def deactivate(scene, job, cause=""):
    evicted = mark("Evicted", True, f"Deactivated{cause}", "The workload is deactivated")
    scene.kueue.write(job, evicted, spec={"active": False, "maximumExecutionTimeSeconds": 4 * 3600})


def preemption(cause, uid="0", queue="nlp-prod"):
    words = f"Preempted to accommodate a workload (UID: {uid}, JobUID: 1) due to it; preemptor path: /c/{queue}; pre"
    return [mark("Evicted", True, "Preempted", words), mark("Preempted", True, cause, words)]


def waiting(scene):
    kueue, sync = scene.kueue, scene.sync
    for tenant, gpus in {"nlp": 30, "vision": 12, "owner": 0, "kinds": 0}.items():
        kueue.reserve(tenant, gpus)
    sync("unseen")
    kueue.write(sync("fresh"))
    never = "previously considered podsets requests (0) + current podset request (1) > maximum capacity (0)"
    kueue.write(
        sync("too-large"), pending(f"insufficient quota for nvidia.com/gpu in flavor h100.prod, {never}")
    )
    kueue.write(sync("odd"), pending("resource example.com/fpga unavailable in ClusterQueue"))
    check = {"name": "h100.prod", "state": "Pending", "message": "no capacity", "lastTransitionTime": stamp()}
    kueue.write(sync("provisioning"), admission()[0], admissionChecks=[check])
    kueue.write(sync("slow-start"), mark("Evicted", True, "PodsReadyTimeout"))
    stats = {"evictions": [{"reason": "Preempted", "underlyingCause": "", "count": 2}]}
    reclaimed = preemption("InCohortReclamation", queue="owner-prod")
    kueue.write(
        sync("reclaimed"), *reclaimed, accumulatedPastExecutionTimeSeconds=5400, schedulingStats=stats
    )
    winner = kueue.admit(sync("urgent"))
    kueue.write(sync("outranked"), *preemption("InClusterQueue", winner["metadata"]["uid"]))
    scene.start("hog")
    kueue.write(sync("second"), short_of_quota())
    kueue.write(sync("third"))
    kueue.write(sync("mine"), short_of_quota())
    kueue.write(
        sync("held"), mark("QuotaReserved", False, "Inadmissible", "ClusterQueue frozen-prod is inactive")
    )


def starting(scene):
    client = scene.client
    waits = {
        "no-image": {"reason": "ImagePullBackOff", "message": HOSTILE},
        "no-secret": {"reason": "CreateContainerConfigError", "message": 'secret "wandb" not found'},
        "no-mount": {"reason": "ContainerCreating"},
    }
    for name, wait in waits.items():
        _, [pod] = scene.start(name)
        report(client, pod, {"waiting": wait})
    involved = {"kind": "Pod", **{key: pod["metadata"][key] for key in ("name", "namespace", "uid")}}
    words = 'MountVolume.SetUp failed for volume "0-secret-0" : secret "keys" not found'
    event = {"type": "Warning", "reason": "FailedMount", "message": words, "involvedObject": involved}
    client.create(ref("v1", "Event", "mount", "nlp-prod") | event)

    for name, spec in {
        "crowded": {"nodeSelector": {"rack": "none"}},
        "refused": {"priorityClassName": "none"},
    }.items():
        [job] = (
            obj for obj in scene.rendered if obj["metadata"].get("labels", {}).get("cost/component") == name
        )
        job["spec"]["template"]["spec"] |= spec
        scene.kueue.admit(scene.sync(name))
    for reason in ("FailedScheduling", "FailedCreate"):
        wait_for(
            reason, lambda r=reason: any(e["reason"] == r for e in client.list("v1", "Event", "nlp-prod"))
        )


def running(scene):
    client, kueue = scene.client, scene.kueue
    scene.start("pretrain", hours_ago=2, accumulatedPastExecutionTimeSeconds=1800)
    scene.start("sandbox")
    scene.start("scratch")
    running_pods(client, client.patch(scene.sync("by-hand"), {"spec": {"suspend": False}}))
    first, second = running_pods(client, scene.sync("chat"))
    kueue.write(first, *admission(1))
    kueue.write(second)
    report(client, second, {"waiting": {}})
    [pod] = running_pods(client, scene.sync("crashing"))
    kueue.write(pod, *admission())
    last = {"terminated": {"exitCode": 3}}
    report(client, pod, {"waiting": {"reason": "CrashLoopBackOff"}}, "Running", lastState=last)
    image = [
        {"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "ghcr.io/acme/app:v0"}
    ]
    client.patch(scene.sync("stale"), image, style="json")


def ended(scene):
    client = scene.client
    scene.finish("done")
    scene.finish("broken", exit_code=2)
    job, [pod] = scene.start("greedy")
    report(client, pod, {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}, "Failed")
    client.wait(job, "to fail", lambda live: holds(live, "Failed"))
    deactivate(scene, scene.sync("overdue"), "DueToMaximumExecutionTimeExceeded")
    deactivate(scene, scene.sync("paused"))
    [job] = (obj for obj in scene.rendered if obj["metadata"]["name"].startswith("absent-"))
    orphan = renamed(job, "removed-1")
    orphan["metadata"]["labels"] |= {"cost/component": "removed", "gpuplane.dev/name": "removed-1"}
    client.create(orphan)
