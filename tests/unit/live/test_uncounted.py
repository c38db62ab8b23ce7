"""Which pods a Workload counts. `tests/cluster/test_rights_kueue.py` asks the same of what the real Kueue writes."""

import pytest

from gpuplane.live.uncounted import uncounted_pods

NAMES_IT = {"kueue.x-k8s.io/workload": "admitted"}


def pod(owner=None, annotations=None, namespace="team", phase="Running", node="node-0"):
    metadata = {"name": "pod", "uid": "pod", "namespace": namespace, "annotations": annotations or {}}
    metadata["labels"] = {"cost/component": "train", "gpuplane.dev/name": "train-1"}
    metadata |= {"ownerReferences": [{"uid": owner}]} if owner else {}
    return {"metadata": metadata, "spec": {"nodeName": node}, "status": {"phase": phase}}


def workload(kind, uid, conditions=("QuotaReserved",)):
    template = {"metadata": {"labels": {"gpuplane.dev/name": "train-1"}}}
    return {
        "metadata": {
            "name": "admitted",
            "namespace": "team",
            "ownerReferences": [{"kind": kind, "uid": uid}],
        },
        "spec": {"podSets": [{"template": template}]},
        "status": {"conditions": [{"type": name, "status": "True"} for name in conditions]},
    }


COUNTED = {
    "by its Job": (pod("job"), workload("Job", "job")),
    "by itself": (pod("replica-set"), workload("Pod", "pod")),
    "through a child Job": (pod("child", NAMES_IT), workload("JobSet", "set")),
    "through a child Job, with no annotation": (pod("child"), workload("JobSet", "set")),
    "ended": (pod(phase="Failed"), workload("Job", "job")),
    "waiting for a node": (pod(phase="Pending", node=None), workload("Job", "job")),
}
UNCOUNTED = {
    "an orphan whose run was made again": (pod(), workload("Job", "job")),
    "an orphan of a child Job": (pod(None, NAMES_IT), workload("JobSet", "set")),
    "of an earlier Job of the same name": (pod("earlier"), workload("Job", "job")),
    "of an earlier JobSet": (pod("child", {"kueue.x-k8s.io/workload": "gone"}), workload("JobSet", "set")),
    "beside a replica that has quota": (pod("replica-set"), workload("Pod", "other")),
    "of another namespace": (pod("child", NAMES_IT, "other"), workload("JobSet", "set")),
    "finished": (pod("job"), workload("Job", "job", ("QuotaReserved", "Finished"))),
    "evicted": (pod("job"), workload("Job", "job", ("Evicted",))),
    "pulling its image": (pod(phase="Pending"), workload("Job", "job")),
}


@pytest.mark.parametrize("case", COUNTED | UNCOUNTED)
def test_a_pod_is_counted_only_by_its_own_workload(case):
    one, admitted = (COUNTED | UNCOUNTED)[case]
    assert uncounted_pods([one], [admitted]) == ([one] if case in UNCOUNTED else [])
