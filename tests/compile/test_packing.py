"""Which pods ask the scheduler to pack them. tests/cluster/test_guarantees.py shows that it then does."""

from tests.catalogue.test_manifest import SIZE, add, job, manifest
from tests.release.small import HARDWARE, add_run, add_service, errors, publish
from tests.support.marks import assert_as_marked
from tests.support.repo import objects_in

SMALL = SIZE.replace("gpu: 8", "gpu: 1")
SERVICE = "type: inference-service\ngpus: 1\nreplicas: 2"


def is_packed(pod):
    return "podAffinity" in pod.get("affinity", {})


def spread(when):
    rule = f"maxSkew: 1, topologyKey: example.com/serial, whenUnsatisfiable: {when}"
    return f"topologySpreadConstraints: [{{{rule}, labelSelector: {{matchLabels: {{a: b}}}}}}]"


def test_pods_are_packed_where_they_could_keep_a_larger_one_waiting(lab):
    lab.component("team", "served", SERVICE)
    lab.component("team", "gang", "gpus: 4\nnodes: 2")
    lab.component("team", "ray", "type: ray-job\ngpus: 8\ncommand: [python, a.py]")
    add(
        lab, "vendor", manifest(job(size=SMALL, pod=spread("ScheduleAnyway")), head="lifecycle: run\ngpus: 1")
    )
    lab.component("team", "whole", "gpus: 16")
    lab.component("team", "racked", "hardware: h100-racked")
    lab.component("team", "cores", "gpus: 0")
    rendered = lab.render()
    head = rendered.one("RayJob")["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]
    for pod in [head, *(rendered.pod(f"workloads/{name}") for name in ("served", "gang", "vendor"))]:
        assert is_packed(pod)
        assert [rule["maxSkew"] for rule in pod["topologySpreadConstraints"]] == [10_000]
    assert not any(is_packed(rendered.pod(f"workloads/{name}")) for name in ("whole", "racked", "cores"))


def test_a_tenant_cannot_demand_spreading_unless_the_hardware_allows_it(lab):
    demand = job(size=SMALL, pod=spread("DoNotSchedule") + " # error[platform-field]")
    add(lab, "vendor", manifest(demand, head="lifecycle: run\ngpus: 1"))
    lab.component("team", "served", SERVICE)
    assert_as_marked(lab, lab.check())

    lab.set(HARDWARE, "h100", packing=False)
    pod = lab.render().pod("workloads/served")
    assert not is_packed(pod) and pod["topologySpreadConstraints"][0]["maxSkew"] == 1
    lab.set(HARDWARE, "h100-racked", packing=False)
    assert "packing: false cannot go with topology" in lab.check().out


def test_packing_reaches_published_services_but_not_pods_that_cannot_change(fresh):
    def group():
        objects = objects_in(fresh.workloads("dev", "vision")["wide"])
        return next(body for body in objects if body["kind"] == "LeaderWorkerSet")

    fresh.set(HARDWARE, "h100", packing=False)
    wide = "type: llm-service\nmodel: /models/a\ngpus: 4\nnodes: 2"
    add_run(fresh, "vision", "wide", more=wide, env="dev")
    add_service(fresh, "vision", "small")
    publish(fresh)
    before = group()
    fresh.set(HARDWARE, "h100", packing=True)
    assert errors(publish(fresh)) == []
    assert group() == before
    assert b"podAffinity" in fresh.workloads("dev", "vision")["small"]
