"""Writing Workloads and queue statuses as Kueue v0.19 writes them, for tests that run without its controller."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tests.testbed.admissions import KueueByHand
from tests.testbed.client import Client, ref
from tests.testbed.kueue import API

GPU = "nvidia.com/gpu"


def stamp(hours_ago=0):
    return (datetime.now(UTC) - timedelta(hours=hours_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")


def mark(kind, holds, reason, message="", hours_ago=0):
    return {
        "type": kind,
        "status": str(holds),
        "reason": reason,
        "message": message,
        "lastTransitionTime": stamp(hours_ago),
    }


def admission(hours_ago=0):
    return [mark(kind, True, kind, hours_ago=hours_ago) for kind in ("QuotaReserved", "Admitted")]


def pending(message):
    return mark("QuotaReserved", False, "Pending", f"couldn't assign flavors to pod set main: {message}")


def short_of_quota(flavor="h100.prod"):
    return pending(f"insufficient unused quota for {GPU} in flavor {flavor}, 1 more needed")


@dataclass(frozen=True)
class Records:
    client: Client

    def write(self, owner, *conditions, spec=None, gpus=1, **status):
        """The Workload of a live run or pod. `gpus` is for an owner that is neither a Job nor a pod."""
        metadata, own = owner["metadata"], owner["spec"]
        container = {"name": "main", "image": "any", "resources": {"requests": {GPU: str(gpus)}}}
        pod = {"Job": own.get("template", {}).get("spec"), "Pod": own}.get(
            owner["kind"], {"containers": [container]}
        )
        count = own.get("parallelism", 1)
        workload = ref(API, "Workload", f"{owner['kind'].lower()}-{metadata['name']}", metadata["namespace"])
        link = {key: owner[key] for key in ("apiVersion", "kind")} | {
            key: metadata[key] for key in ("name", "uid")
        }
        workload["metadata"] |= {
            "ownerReferences": [link],
            "labels": {"kueue.x-k8s.io/job-uid": metadata["uid"]},
        }
        pod_set = {"name": "main", "count": count, "template": {"spec": {"containers": pod["containers"]}}}
        self.client.apply(workload | {"spec": {"podSets": [pod_set], **(spec or {})}}, manager="kueue")
        if any((each["type"], each["status"]) == ("QuotaReserved", "True") for each in conditions):
            held = count * int(pod["containers"][0]["resources"].get("requests", {}).get(GPU, 0))
            assignment = {"name": "main", "count": count, "resourceUsage": {GPU: str(held)}}
            status["admission"] = {"clusterQueue": metadata["namespace"], "podSetAssignments": [assignment]}
        return self._status(workload, conditions=list(conditions), **status)

    def admit(self, run, hours_ago=0, **more):
        kueue = KueueByHand(self.client)
        kueue.receive(run)
        kueue.admit(run)
        return self.write(run, *admission(hours_ago), **more)

    def reserve(self, tenant, gpus, flavor="h100.prod"):
        status = {
            "conditions": [mark("Active", True, "Ready")],
            "flavorsReservation": [{"name": flavor, "resources": [{"name": GPU, "total": str(gpus)}]}],
        }
        self._status(ref(API, "LocalQueue", f"{tenant}-queue", f"{tenant}-prod"), **status)
        self._status(ref(API, "ClusterQueue", f"{tenant}-prod"), **status)

    def _status(self, obj, **status):
        return self.client.patch(obj, {"status": status}, subresource="status", manager="kueue")
