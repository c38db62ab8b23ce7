"""Edits by hand on an environment's branch, and the stored format of `release.yaml`."""

from datetime import date
from pathlib import Path

from gpuplane.model.quantities import parse
from gpuplane.model.release import ClusterRelease, PublishedRun, Release, TenantRelease
from gpuplane.workspace.release_file import read_release, release_content
from tests.release.small import add_run, add_service, errors, publish, runs

NLP = "clusters/main/tenants/nlp/workloads"


def test_edits_are_found_and_undone_and_other_files_are_kept(live):
    released, [run] = live.files_at("env/dev"), runs(live, "dev", "nlp")
    foreign = {
        "README.md": b"Ours.\n",
        f"{NLP}/notes.txt": b"Notes.\n",
        f"{NLP}/own.yaml": b"kind: ConfigMap\n",
    }
    edits = {
        f"{NLP}/{run}.yaml": released[f"{NLP}/{run}.yaml"].replace(b"train:v1", b"train:v9"),
        f"{NLP}/chat.yaml": None,
        f"{NLP}/copy.yaml": released[f"{NLP}/chat.yaml"],
        "clusters/main/shared/queues.yaml": b"\xff",
    }
    live.edit_branch("env/dev", edits | foreign)
    found = live.report("verify", "dev", code=1)["findings"]
    assert [(each["rule"], each["file"]) for each in found] == [
        ("edited", path) for path in sorted([*edits, f"{NLP}/own.yaml"])
    ]

    assert live.report("publish", "dev")["status"] == "published"
    assert live.files_at("env/dev") | {"release.yaml": b""} == released | foreign | {"release.yaml": b""}
    live.remove("tenants/nlp")
    publish(live)
    assert foreign.items() <= live.files_at("env/dev").items()


def test_an_edit_that_is_merged_with_a_proposal_is_not_taken_for_published(live):
    live.report("promote", "prod", "--push")
    proposed, [run] = live.files_at("promote/prod/all"), runs(live, "staging", "nlp")
    path = f"{NLP}/{run}.yaml"
    live.edit_branch("promote/prod/all", {path: proposed[path].replace(b"train:v1", b"train:v9")})
    live.git("push", "--quiet", "origin", "promote/prod/all")
    assert live.accept("promote/prod/all")
    assert errors(live.report("verify", "prod", code=1)) == ["edited"]
    live.report("promote", "prod", "--push")
    assert live.files_at("promote/prod/all")[path] == proposed[path]


def test_a_release_that_is_reverted_by_hand_is_not_verified(live):
    first = live.files_at("env/dev")
    add_service(live, "nlp", "chat", 2)
    publish(live)
    live.edit_branch("env/dev", first)
    assert errors(live.report("verify", "dev", code=1)) == ["stale-release"]
    assert live.report("verify", "dev", "--ref", "env/dev~")["findings"] == []


def test_a_release_of_commits_that_were_never_merged_is_not_verified(live):
    add_run(live, "vision", "detect", 2)
    live.commit()
    live.report("publish", "dev")
    live.git("reset", "--quiet", "--hard", "origin/main")
    assert errors(live.report("verify", "dev", code=1)) == ["unreviewed-commit"]


STORED = Release(
    environment="prod",
    version="0.1.0",
    date=date(2026, 12, 1),
    previous="1" * 40,
    platform="2e" + "3" * 38,
    argocd_namespace="argocd",
    clusters={"main": ClusterRelease("https://main.example.com", {"h100": {"nvidia.com/gpu": parse(16)}})},
    tenants={
        "nlp": TenantRelease(
            commit="a" * 40,
            runs={"train": PublishedRun("train-1c4cb387", "main")},
            runs_pinned_until="b" * 40,
            refused="c" * 40,
            paused=True,
            namespaces=("nlp-prod",),
            left_behind=(
                {
                    "cluster": "main",
                    "kind": "PersistentVolumeClaim",
                    "metadata": {"name": "data", "namespace": "nlp-prod"},
                    "spec": {"resources": {"requests": {"storage": "10Gi"}}},
                },
            ),
        ),
        "no": TenantRelease(),
    },
    paused=True,
    removed={"vision-prod": "vision"},
    withdrawn={"speech": TenantRelease(runs_pinned_until="d" * 40, namespaces=("speech-prod",))},
)


def test_a_stored_release_of_format_1_opens_whole():
    stored = Path(__file__).with_name("release-format-1.yaml").read_bytes()
    assert read_release(stored, "env/prod") == STORED
    assert read_release(release_content(STORED), "env/prod") == STORED


def test_the_names_of_published_runs_never_change(live):
    """Another hash would start every published run again."""
    assert live.release("dev")["tenants"]["nlp"]["runs"] == {"train": "main/train-1c4cb387"}


def test_a_proposal_changes_nothing_but_what_is_generated(live):
    live.report("promote", "prod", "--push")
    live.edit_branch("promote/prod/all", {".github/workflows/extra.yaml": "on: push\n"})
    [finding] = live.report("verify", "prod", "--ref", "promote/prod/all", code=1)["findings"]
    assert (finding["rule"], finding["file"]) == ("edited", ".github/workflows/extra.yaml")


def test_environments_are_listed_although_a_branch_is_damaged(live):
    live.edit_branch("env/staging", {"release.yaml": "<<<<<<< ours\n"})
    assert live.run("history").code == 3
    assert live.run("history", "--names").out == "dev\nstaging\nprod\n"
