"""A run keeps its checkpoints through edits that only schedule it, and the plan says when it does not."""

import pytest

from tests.release.plan.test_plan import consequences
from tests.release.small import add_run, add_tenant, add_volume, publish
from tests.support.catalogue import add_trait
from tests.support.repo import PROJECT, objects_in

CHECKPOINT = "{checkpoint: {volume: data}}"


def fit(repo, more="", traits=CHECKPOINT, version=1):
    add_run(repo, "nlp", "fit", version, f"{more}\ntraits: [{traits}]")


def published(repo, env="dev"):
    """Returns the published run's name, its folder and its pod."""
    [(name, content)] = (pair for pair in repo.workloads(env, "nlp").items() if pair[0].startswith("fit-"))
    pod = objects_in(content)[0]["spec"]["template"]["spec"]
    [mount] = (mount for mount in pod["containers"][0]["volumeMounts"] if mount["name"] == "data")
    return name, mount.get("subPath") or mount["subPathExpr"], pod


def said(repo):
    found = [line for line in consequences(repo) if line["kind"].startswith("folder-")]
    return [f"{'!' if line['risky'] else '-'} {line['summary']}" for line in found]


@pytest.fixture(scope="module")
def _started(_published, tmp_path_factory):
    repo = _published.copy(tmp_path_factory.mktemp("started"))
    add_tenant(repo, "nlp", traits=["burst", "spot-tolerant"])
    fit(repo, "timeLimit: 1h")
    publish(repo)
    return repo


@pytest.fixture
def started(_started, tmp_path):
    return _started.copy(tmp_path)


def test_edits_that_only_schedule_keep_the_first_runs_folder(started):
    first, folder, pod = published(started)
    assert folder == first and "podAntiAffinity" not in pod.get("affinity", {})
    fit(started, "timeLimit: 2h\nattempt: 2\npriority: high")
    assert said(started) == [
        f"- it goes on from the files in {first} on the volume data. "
        "To start afresh, set folder: NEW-NAME in its trait checkpoint"
    ]
    publish(started)
    second = published(started)
    traits = "burst, spot-tolerant, {checkpoint: {volume: data, retries: 20, gracePeriod: 12m}}"
    fit(started, "retries: 5\ngracePeriod: 2m\nmemory: 100Gi\ncpu: 4\nhardware: h100", traits)
    publish(started)
    third = published(started)
    assert len({first, second[0], third[0]}) == 3
    assert second[1] == third[1] == first
    assert started.run("verify", "dev").code == 0


def test_another_edit_starts_empty_and_the_plans_advice_works(started):
    first = published(started)[0]
    fit(started, "timeLimit: 1h", version=2)
    assert said(started) == [
        f"! it starts with an empty folder; its earlier files stay in {first} on the volume data. "
        f"To go on from them, set folder: {first} in its trait checkpoint"
    ]
    publish(started)
    name, folder, _ = published(started)
    assert folder == name != first
    fit(started, "timeLimit: 1h", f"{{checkpoint: {{volume: data, folder: {first}}}}}", version=2)
    assert said(started)[0].startswith(f"- it goes on from the files in {first}")
    publish(started)
    assert published(started)[1] == first


def test_a_new_name_or_another_volume_starts_empty(started):
    first = published(started)[0]
    add_volume(started, "nlp", "other")
    fit(started, "timeLimit: 1h", "{checkpoint: {volume: other}}")
    assert said(started)[0].endswith(
        f"copy that folder to other and set folder: {first} in its trait checkpoint"
    )
    fit(started, "timeLimit: 1h")
    started.edit("tenants/nlp/fit.yaml", "name: fit", "name: learn")
    assert said(started)[0].startswith(
        f"! it starts with an empty folder; its earlier files stay in {first} "
    )


@pytest.mark.parametrize("pause", ["stopped", "removed"])
def test_the_folder_outlasts_a_pause(started, pause):
    first = published(started)[0]
    fit(started, "timeLimit: 2h")
    publish(started)
    fit(started, "stopped: true") if pause == "stopped" else started.remove("tenants/nlp/fit.yaml")
    publish(started)
    fit(started, version=2)
    assert said(started)[0].startswith(
        f"! it starts with an empty folder; its earlier files stay in {first} "
    )
    fit(started, "timeLimit: 3h")
    publish(started)
    assert published(started)[1] == first


def test_each_environment_keeps_its_own_folder(started):
    first = published(started)[0]
    fit(started, "timeLimit: 2h")
    publish(started)
    started.report("promote", "staging", "--push")
    name, folder, _ = published(started, "staging")
    assert folder == name != first


def test_a_sweep_and_a_trait_of_the_platforms_own(started):
    add_trait(started, "nice", "objects", "level: int", "scheduling: [level]")
    sweep = "type: sweep\ngpus: 1\ncommand: [fit]\ngrid: {LR: [1, 2]}"
    fit(started, sweep, f"{CHECKPOINT}, {{nice: {{level: 1}}}}")
    publish(started)
    first = published(started)[0]
    fit(started, f"{sweep}\nparallel: 2", f"{CHECKPOINT}, {{nice: {{level: 2}}}}")
    assert said(started)[0].startswith(f"- it goes on from the files in {first} ")
    publish(started)
    assert published(started)[1] == f"{first}/$(TRIAL)"


@pytest.mark.parametrize("before", ["timeLimit: 1h", "attempt: 2"])
def test_undoing_an_edit_finds_the_earlier_folder(started, before):
    first = published(started)[0]
    fit(started, before)
    publish(started)
    fit(started, f"{before}\nargs: [mistake]")
    publish(started)
    mistaken = published(started)[1]
    fit(started, before)
    assert said(started) == [
        f"- it goes on from the files in {first} on the volume data; those of the run before it stay in {mistaken}. "
        "To start afresh, set folder: NEW-NAME in its trait checkpoint"
    ]
    publish(started)
    assert published(started)[1] == first != mistaken
    assert started.run("verify", "dev").code == 0


def test_the_folder_outlasts_a_run_without_the_trait(started):
    first = published(started)[0]
    fit(started, traits="burst")
    publish(started)
    fit(started, "attempt: 2")
    assert said(started)[0].startswith(f"- it goes on from the files in {first} on the volume data. ")
    publish(started)
    assert published(started)[1] == first


def test_only_the_latest_folders_stay_recorded(started, monkeypatch):
    monkeypatch.setattr("gpuplane.pipeline.folders._FOLDERS_KEPT", 2)
    folders = []
    for version in (2, 3):
        fit(started, version=version)
        publish(started)
        folders.insert(0, published(started)[1])
    [release] = objects_in(started.files_at("env/dev")["release.yaml"])
    assert [record["folder"] for record in release["tenants"]["nlp"]["folders"]] == folders


def test_a_rollback_forgets_no_folder(started):
    fit(started, version=2)
    publish(started)
    second = published(started)[1]
    started.report("rollback", "dev", "--push")
    fit(started, "attempt: 2", version=2)
    started.merge()
    started.report("publish", "dev", "--push", "--resume")
    assert published(started)[1] == second


@pytest.mark.parametrize("kind", ["training-job", "sweep", "ray-job"])
def test_what_status_advises_to_raise_only_schedules_a_run(kind):
    [definition] = objects_in((PROJECT / "components" / kind / "definition.yaml").read_text())
    assert {"memory", "disk"} <= set(definition["scheduling"])
