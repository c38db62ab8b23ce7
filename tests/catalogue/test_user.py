"""The parameter `user`, with every type. tests/containers/test_runs.py runs it."""

from gpuplane.model.values import descend
from tests.support.marks import assert_as_marked

LAUNCHERS = ("job", "jobset", "trainjob", "pytorchjob", "mpijob")
COMPONENTS = {
    f"by-{name}": f"launcher: {name}\ngpus: 2\nnodes: 2\ncommand: [train]" for name in LAUNCHERS
} | {
    "rates": "type: sweep\ngpus: 1\ncommand: [train]\ngrid: {A: [1]}",
    "nightly": "type: scheduled-job\ngpus: 1\nschedule: '@daily'",
    "desk": "type: notebook\ngpus: 1",
    "tune": "type: ray-job\ngpus: 1\ncommand: [python]",
    "web": "type: inference-service\ngpus: 1\ntraits: [canary: {image: 'ghcr.io/acme/app:v2'}]",
    "chat": "type: llm-service\ngpus: 16\nmodel: /model",
    "model": "type: kserve-model\ngpus: 1\nstorageUri: s3://models/one",
}


def test_every_pod_of_every_type_runs_as_that_user(lab):
    for name, spec in COMPONENTS.items():
        lab.component("team", name, f"{spec}\nuser: 1001:100")
    result = lab.render()
    for name in COMPONENTS:
        found = descend(result.objects(f"/workloads/{name}"))
        contexts = [value for path, value in found if path[-1:] == ("securityContext",)]
        users = {(given["runAsUser"], given["runAsGroup"]) for given in contexts if "runAsUser" in given}
        assert users == {(1001, 100)}, name


def test_it_is_refused_beside_run_as_root(lab):
    lab.set("tenants/team/tenant.yaml", "team", podSecurity="baseline")
    mark = "# error[invalid-value]: both as root and as user 1001"
    lab.component("team", "both", f"user: 1001\ntraits: [run-as-root] {mark}")
    assert_as_marked(lab, lab.check())
