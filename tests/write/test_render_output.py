"""`render` writes the same bytes for the same sources, and touches only what is its own."""

import itertools
import shutil

import pytest

from gpuplane.load.folder import FolderTree
from tests.support.repo import Repo, files_below


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    result = Repo.example(tmp_path_factory.mktemp("repo")).render()
    assert result.code == 0
    return result.files


@pytest.mark.parametrize(("seed", "locale"), [("1", "C"), ("2", "C.UTF-8"), ("3", "tr_TR.ISO-8859-9")])
@pytest.mark.slow
def test_hash_seeds_and_locales_change_no_byte(repo, example, seed, locale):
    repo.edit("tenants/nlp/chat.yaml", "spec:", "spec:  # İstanbul 東京")
    variables = {"PYTHONHASHSEED": seed, "LC_ALL": locale, "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert repo.spawn("render", "--out", repo.out, **variables).code == 0
    assert files_below(repo.out) == example


def test_the_order_names_and_encodings_of_files_change_no_byte(repo, example, monkeypatch):
    encodings = itertools.cycle(["utf-8-sig", "utf-16"])
    for folder in (
        "platform",
        "environments",
        *(f"tenants/{path.name}" for path in repo.root.glob("tenants/*")),
    ):
        paths = [path for path in sorted((repo.root / folder).glob("*.yaml")) if path.name != "tenant.yaml"]
        documents = [text for path in paths for text in path.read_text("utf-8").split("---\n")]
        for path in paths:
            path.unlink()
        text = "---\n".join(reversed(documents)).replace("\n", "\r\n")
        repo.write(f"{folder}/deep/all.yml", text.encode(next(encodings)))
    entries = FolderTree.entries
    monkeypatch.setattr(FolderTree, "entries", lambda *place: dict(reversed(entries(*place).items())))
    assert repo.render().files == example


@pytest.mark.slow
def test_forked_workers_change_no_byte_and_no_finding(repo, example, monkeypatch):
    monkeypatch.setattr("gpuplane.pipeline.dividing._SMALLEST_BATCH", 1)
    for module in ("pipeline.dividing", "engines.parallel"):
        monkeypatch.setattr(f"gpuplane.{module}.cores", lambda: 3)
    assert repo.render().files == example
    for tenant in ("nlp", "recsys", "vision"):
        repo.component(tenant, "large", "gpus: 64\nimage: docker.io/a/b:1")
    forked = repo.check().findings
    monkeypatch.undo()
    assert len(forked) == 6
    assert forked == repo.check().findings


def test_a_refusal_writes_nothing(repo, example):
    repo.edit("tenants/nlp/sft-run.yaml", "gpus: 4", "gpus: 16")
    assert (repo.render().code, repo.out.exists()) == (1, False)
    for path, content in example.items():
        repo.write(f"rendered/{path}", content)
    (repo.root / "tenants/evals/score.yaml").unlink()
    result = repo.render()
    assert (result.code, result.files) == (1, example)


def test_stale_files_go_and_foreign_files_stay(lab):
    lab.add("environments/old.yaml", "Environment", "old", "clusters: [main]")
    lab.tenant("gone", "quota: {prod: {h100: 1}}")
    job = lab.component("team", "job")
    before = lab.render().files
    shutil.copytree(lab.out / "prod", lab.out / "prod-copy")
    foreign = ["README.md", "old/notes.txt", "prod/clusters/main/tenants/team/workloads/mine.yaml"]
    for path in foreign:
        lab.write(f"rendered/{path}", "mine")
    for path in (job, "environments/old.yaml", "tenants/gone/tenant.yaml"):
        (lab.root / path).unlink()

    assert "old/policy-data.json" in lab.render("--env", "prod").files
    after = lab.render().files
    stale = {path for path in before if path.startswith("old/") or "/gone" in path or "/job-" in path}
    copies = {path.replace("prod", "prod-copy", 1) for path in before if path.startswith("prod/")}
    assert after.keys() == before.keys() - stale | copies | set(foreign)
    assert {after[path] for path in foreign} == {b"mine"}
    assert not (lab.out / "prod/clusters/main/tenants/gone").exists()


def test_a_foreign_file_in_the_way_is_not_overwritten(lab):
    lab.write("rendered/prod/policy-data.json", "mine")
    result = lab.render()
    assert (result.code, result.files) == (1, {"prod/policy-data.json": b"mine"})
    assert "gpuplane did not write it" in result.err
