"""A tenant that has only GPUs can run a small step without any."""

from tests.support.marks import assert_as_marked


def test_it_takes_a_core_of_the_gpu_node_and_sees_no_gpu(lab):
    lab.tenant("nlp", "quota: {prod: {h100: 8}}")
    lab.component("nlp", "prepare", "gpus: 0")
    lab.component("nlp", "nightly", "type: scheduled-job\ngpus: 0\nschedule: '@daily'")
    lab.component("nlp", "largest", "gpus: 0\ncpu: 12\nmemory: 128Gi")
    result = lab.render()
    assert result.findings == []
    pod = result.pod("/prepare-")
    [container] = pod["containers"]
    assert pod["nodeSelector"] == {"example.com/pool": "h100"}
    assert container["resources"] == {
        "requests": {"cpu": "1", "memory": "10922Mi"},
        "limits": {"memory": "10922Mi"},
    }
    assert {"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"} in container["env"]


def test_it_goes_to_the_default_gpus_and_to_hardware_without_gpus_if_there_is_any(lab):
    lab.tenant("nlp", "quota: {prod: {h100: 8, h100-racked: {gpus: 8, default: true}}}")
    for tenant in ("nlp", "team"):
        lab.component(tenant, "prepare", "gpus: 0")
    result = lab.render()
    pools = [
        result.pod(f"/{tenant}/workloads/")["nodeSelector"]["example.com/pool"] for tenant in ("nlp", "team")
    ]
    assert pools == ["h100-racked", "cpu"]


def test_more_than_one_gpus_share_is_refused(lab):
    lab.tenant("nlp", "quota: {prod: {h100: 8}}")
    lab.component("nlp", "cores", "gpus: 0\ncpu: 12.5  # error[wrong-hardware]: which is 12")
    lab.component("nlp", "memory", "gpus: 0\nmemory: 129Gi  # error[wrong-hardware]: which is 128Gi")
    lab.component("team", "has-cpus", "gpus: 0\nhardware: h100  # error[wrong-hardware]")
    assert_as_marked(lab, lab.check())
