"""The real Kueue and scheduler, with a topology and a volume that attaches in one zone."""

from tests.testbed.client import condition
from tests.testbed.fleets import Fleet, training_job
from tests.testbed.inventory import volume_for, watched_nodes
from tests.testbed.ladders import gpu_hardware
from tests.testbed.processes import wait_for
from tests.testbed.queues import install, submitted
from tests.testbed.repository import document
from tests.testbed.workloads import created, job_of, of_kind, pods, renamed, running_pods

ZONE = "topology.kubernetes.io/zone"


def test_a_run_goes_to_the_zone_of_its_volume_only_because_of_the_class_labels(kueue, tmp_path):
    disk = {"className": "disk", "accessMode": "ReadWriteOnce", "nodeLabels": {ZONE: "b"}}
    fleet = Fleet(
        "zonal",
        {"packed": gpu_hardware("zonal", topology={})},
        {"team": {"packed": 4}},
        components={("team", "train"): training_job("packed", gpus=1) | {"volumes": {"data": "/data"}}},
        nodes={"packed": 2},
        cluster={"storageClasses": {"disk": disk}},
    )
    repository = fleet.write(tmp_path)
    repository.edit("tenants/team/tenant.yaml", "team", storage="1Ti")
    data = {"type": "volume", "env": "zonal", "size": "1Gi"}
    repository.write("tenants/team/data.yaml", document("Component", "data", data))
    objects, nodes = repository.render()["main"], watched_nodes(repository, "main")
    for node, zone in zip(nodes, "ab", strict=True):
        node["metadata"]["labels"][ZONE] = zone
    [claim] = of_kind(objects, "PersistentVolumeClaim")
    volume, in_zone = volume_for(claim), {"key": ZONE, "operator": "In", "values": ["b"]}
    volume["spec"]["nodeAffinity"] = {"required": {"nodeSelectorTerms": [{"matchExpressions": [in_zone]}]}}
    kueue.create(volume)
    with created(kueue, *nodes):
        install(kueue, objects)
        kueue.wait(claim, "to be bound", lambda live: live["status"]["phase"] == "Bound")
        job = job_of(objects, "train")
        with submitted(kueue, job) as live:
            [pod] = running_pods(kueue, live)
            assert pod["spec"]["nodeName"] == "packed-1"

        free = renamed(job, "free")
        del free["spec"]["template"]["spec"]["nodeSelector"][ZONE]
        with submitted(kueue, free) as live:

            def messages():
                return [condition(pod, "PodScheduled").get("message", "") for pod in pods(kueue, live)]

            wait_for("the pod to be stuck", lambda: "0/" in "".join(messages()), seen=messages)
            [pod] = pods(kueue, live)
            assert pod["spec"]["nodeSelector"]["kubernetes.io/hostname"] == "packed-0"
