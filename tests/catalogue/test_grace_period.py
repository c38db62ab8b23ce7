"""torchrun is told its pod's grace period, whichever type or trait chose that."""

import pytest

from gpuplane.model.values import descend
from tests.support.repo import Repo

VARIABLE = "TORCH_ELASTIC_SHUTDOWN_TIMEOUT"
SAVING = "traits: [checkpoint: {volume: saved, gracePeriod: 12m}]"
SWEEP = "type: sweep\ngpus: 1\ncommand: [torchrun]\ngrid: {A: [1, 2]}"
NIGHTLY = "type: scheduled-job\ngpus: 1\nschedule: '@daily'"
SERVICE = "type: inference-service\ngpus: 1\ngracePeriod: 2m"
EXPECTED = {
    **{name: (f"launcher: {name}", ["300"]) for name in ("job", "jobset", "trainjob", "pytorchjob")},
    "saving": (SAVING, ["720"]),
    "longer": (f"gracePeriod: 15m\n{SAVING}", ["900"]),
    "sweep": (SWEEP, ["60"]),
    "saving-sweep": (f"{SWEEP}\n{SAVING}", ["720"]),
    "nightly": (f"{NIGHTLY}\n{SAVING}", ["720"]),
    "own": (f"envVars: {{{VARIABLE}: 300}}\n{SAVING}", ["300"]),
    "short": ("gracePeriod: 30s", []),
    "service": (SERVICE, []),
    "sharded": (f"{SERVICE}\ncommand: [sh, -c, exec torchrun serve.py]", ["120"]),
}


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("grace"))
    lab.component("team", "saved", "type: volume\nsize: 1Ti\nstorageClass: shared")
    for name, (spec, _) in EXPECTED.items():
        lab.component("team", name, spec)
    return lab.render().objects("/workloads/")


@pytest.mark.parametrize("name", EXPECTED)
def test_torchrun_waits_as_long_as_the_kubelet(objects, name):
    own = [body for body in objects if body["metadata"]["labels"]["cost/component"] == name]
    entries = [value for _, value in descend(own) if isinstance(value, dict)]
    assert own
    assert [entry["value"] for entry in entries if entry.get("name") == VARIABLE] == EXPECTED[name][1]
