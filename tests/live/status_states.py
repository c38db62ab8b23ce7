"""Bringing each component of `status_sources` into the state that it is named for."""

from tests.testbed.client import condition, holds, ref
from tests.testbed.inventory import volume_for
from tests.testbed.kueue import API
from tests.testbed.kueue_records import admission, mark, pending, short_of_quota, stamp
from tests.testbed.processes import wait_for
from tests.testbed.workloads import of_kind, pods, renamed, running_pods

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


def warn(client, about, reason, words, hours_ago=0):
    metadata = about["metadata"]
    involved = {"kind": about["kind"], **{key: metadata[key] for key in ("name", "namespace", "uid")}}
    event = {"type": "Warning", "reason": reason, "message": words, "involvedObject": involved}
    event["lastTimestamp"] = stamp(hours_ago)
    client.create(ref("v1", "Event", metadata["name"], metadata["namespace"]) | event)


def synced_with(scene, name, **pod_spec):
    [workload] = of_kind(scene.objects_of(name), "Job", "Deployment")
    workload["spec"]["template"]["spec"] |= pod_spec
    return scene.sync(name)


def deactivate(scene, job, cause=""):
    # The Job controller's own write comes first, or it could fall between a later read and write.
    scene.client.wait(job, "to be seen", lambda live: holds(live, "Suspended"))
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
    kueue.write(sync("scattered"), pending('topology "racks" allows to fit only 1 out of 2 pod(s)'))
    none_fits = 'topology "racks" doesn\'t allow to fit any of 1 pod(s). Total nodes: 4; excluded: '
    kueue.write(sync("whole-node"), pending(none_fits + 'resource "cpu": 4'))
    kueue.write(sync("no-racks"), pending("no topology domains at level: kubernetes.io/hostname"))
    kueue.write(sync("lost-node"), mark("Evicted", True, "NodeFailures"))
    kueue.write(sync("stopping"), *admission(), mark("Evicted", True, "AdmissionCheck"))
    kueue.write(sync("evened"), *preemption("InCohortFairSharing", queue="owner-prod"))
    for name in ("pushing", "returning"):
        words = f"{short_of_quota()['message']}. Pending the preemption of 1 workload(s)"
        kueue.write(sync(name), short_of_quota() | {"message": words})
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
    stopped = {"status": {"conditions": [mark("Active", False, "ClusterQueueIsInactive")]}}
    scene.client.patch(ref(API, "LocalQueue", "stuck-queue", "stuck-prod"), stopped, subresource="status")
    kueue.write(sync("drained"), *admission(), mark("Evicted", True, "ClusterQueueStopped"))
    scene.client.delete(ref(API, "LocalQueue", "bare-queue", "bare-prod"))
    kueue.write(sync("early"))


def starting(scene):
    client = scene.client
    waits = {
        "no-image": {"reason": "ImagePullBackOff", "message": HOSTILE},
        "no-secret": {"reason": "CreateContainerConfigError", "message": 'secret "wandb" not found'},
        "no-key": {
            "reason": "CreateContainerConfigError",
            "message": "couldn't find key k in Secret nlp-prod/s",
        },
        "no-program": {"reason": "RunContainerError", "message": "executable file not found"},
        "no-mount": {"reason": "ContainerCreating"},
        "unattached": {"reason": "ContainerCreating"},
    }
    events = {
        "no-mount": ("FailedMount", 'MountVolume.SetUp failed for volume "0" : secret "keys" not found'),
        "unattached": ("FailedAttachVolume", "Multi-Attach error"),
    }
    for name, wait in waits.items():
        _, [pod] = scene.start(name)
        report(client, pod, {"waiting": wait})
        if name in events:
            warn(client, pod, *events[name])
    scene.kueue.write(scene.sync("creating"), *admission())
    job, _ = scene.start("half-made")
    # In the future, so that it is later than the pod whatever the second.
    warn(client, job, "FailedCreate", "exceeded quota", hours_ago=-0.1)

    claim = {"name": "data", "persistentVolumeClaim": {"claimName": "none"}}
    spec = of_kind(scene.objects_of("unbound"), "Job")[0]["spec"]["template"]["spec"]
    unplaced = [
        synced_with(scene, "crowded", nodeSelector={"rack": "none"}),
        synced_with(scene, "unbound", volumes=[*spec.get("volumes", ()), claim]),
    ]
    refused, unwanted = (
        synced_with(scene, name, priorityClassName="none") for name in ("refused", "unwanted")
    )
    for job in (*unplaced, refused):
        scene.kueue.admit(job)
    for job in unplaced:
        wait_for("a verdict", lambda j=job: any(condition(pod, "PodScheduled") for pod in pods(client, j)))
    client.wait(unwanted, "to be refused pods", lambda live: holds(live, "ReplicaFailure"))
    about_it = ("FailedCreate", refused["metadata"]["uid"])
    wait_for(
        "the refusal",
        lambda: (
            about_it
            in ((e["reason"], e["involvedObject"]["uid"]) for e in client.list("v1", "Event", "nlp-prod"))
        ),
    )


def running(scene):
    client, kueue = scene.client, scene.kueue
    job, _ = scene.start("pretrain", hours_ago=2, accumulatedPastExecutionTimeSeconds=1800)
    warn(client, job, "FailedCreate", "exceeded quota, before its pods were made", hours_ago=0.5)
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
    [pod] = running_pods(client, scene.sync("loading"))
    kueue.write(pod, *admission())
    report(client, pod, {"running": {}}, "Running")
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
    [job] = scene.objects_of("absent")
    orphan = renamed(job, "removed-1")
    orphan["metadata"]["labels"] |= {"cost/component": "removed", "gpuplane.dev/name": "removed-1"}
    client.create(orphan)
    finished = scene.finish("forgotten")
    client.delete(ref(API, "Workload", f"job-{finished['metadata']['name']}", "nlp-prod"))
    job, [pod] = scene.start("evicted")
    eviction = {"reason": "Evicted", "message": "the node was low on disk"}
    client.patch(pod, {"status": eviction}, subresource="status", manager="kubelet")
    report(client, pod, {"terminated": {"exitCode": 137, "reason": "Error"}}, "Failed")
    client.wait(job, "to fail", lambda live: holds(live, "Failed"))
    client.delete(client.patch(scene.sync("leaving"), {"metadata": {"finalizers": ["example.com/wait"]}}))


def without_pods(scene):
    client = scene.client
    client.patch(scene.sync("scaled-down"), {"spec": {"replicas": 0}})
    [bound], [lost] = scene.objects_of("bound"), scene.objects_of("lost")
    client.create(volume_for(bound))
    lost["spec"]["volumeName"] = "gone"
    lost["metadata"]["annotations"]["pv.kubernetes.io/bind-completed"] = "yes"
    for name in ("bound", "lost"):
        client.wait(
            scene.sync(name), f"to be {name}", lambda live, n=name: live["status"]["phase"] == n.title()
        )


STAGES = (waiting, starting, running, ended, without_pods)
