"""Files as people save and type them give the clean file's result or name the cause, from a folder and from git."""

import json
import os

import pytest
import yaml

from tests.support.git import GitRepo
from tests.support.repo import Repo

CLEAN = """apiVersion: gpuplane.dev/v1
kind: Component
metadata:
  name: job
spec:
  type: training-job
  env: prod
  gpus: 1
  image: ghcr.io/acme/app:v1
  args: [café, café]
"""
AS_JSON = json.dumps(yaml.safe_load(CLEAN), sort_keys=True, ensure_ascii=False)
EDITOR_FILES = (".job.yaml.swp", "job.yaml~", "#job.yaml#", "job.yaml.orig", ".ipynb_checkpoints/job.yaml")

SAME = {
    "clean": {"job.yaml": CLEAN},
    "bom": {"job.yaml": CLEAN.encode("utf-8-sig")},
    "powershell": {"job.yaml": CLEAN.replace("\n", "\r\n").encode("utf-16")},
    "big-endian": {"job.yaml": f"\ufeff{CLEAN}".encode("utf-16-be")},
    "cr": {"job.yaml": CLEAN.replace("\n", "\r")},
    "no-last-newline": {"job.yaml": CLEAN.strip()},
    "inner-tabs": {"job.yaml": CLEAN.replace(": ", ":\t").replace("1\n", "1\t# one\n")},
    "anchors": {"job.yaml": CLEAN.replace("café, café", "&a café, *a")},
    "merge-keys": {"job.yaml": CLEAN.replace("gpus: 1", "<<: [{gpus: 1}, {gpus: 2, env: dev}]")},
    "empty-documents": {"job.yaml": f"%YAML 1.1\n---\n# none\n---\n{CLEAN}...\n---\n"},
    "json": {"job.yaml": AS_JSON},
    "capitals": {"JOB.YAML": CLEAN},
    "spaces": {"my runs/été 1 (copy).yml": CLEAN},
    "decomposed": {"e\u0301te\u0301.yaml": CLEAN},
    "hidden": {".drafts/.job.yaml": CLEAN},
    "folder": {"job.yaml/job.yaml": CLEAN},
    "editors": {
        "job.yaml": CLEAN,
        "._job.yaml": b"\0\5\26\7",
        ".DS_Store": b"\0\0\0\1Bud1",
        "README.md": CLEAN,
    }
    | dict.fromkeys(EDITOR_FILES, CLEAN),
}
NOT_READ = ("unread-file", "not read because of its name")
NAMED = {
    "indented-by-tabs": ("job.yaml", CLEAN.replace("  ", "\t"), "yaml", "has a tab"),
    "curly": ("job.yaml", CLEAN.replace("prod", "“prod”"), "yaml", "curly quotes"),
    "latin-1": ("job.yaml", CLEAN.encode("latin-1"), "yaml", "save it as UTF-8"),
    "utf-16-bare": ("job.yaml", CLEAN.encode("utf-16-le"), "yaml", "looks like UTF-16"),
    "utf-32": ("job.yaml", CLEAN.encode("utf-32"), "yaml", "UTF-32"),
    "pasted": ("job.yaml", CLEAN.replace("gpus", "gpus\u200b"), "yaml", "invisible character U+200B"),
    "joined": ("job.yaml", f"---\n\ufeff{CLEAN}", "yaml", "U+FEFF"),
    "capital-key": ("job.yaml", CLEAN.replace("kind", "Kind"), "unknown-field", "did you mean kind?"),
    "capital-spec": ("job.yaml", CLEAN.replace("spec", "Spec"), "unknown-field", "did you mean spec?"),
    "capital-field": ("job.yaml", CLEAN.replace("gpus", "GPUs"), "unknown-field", "did you mean gpus?"),
    "small-kind": ("job.yaml", CLEAN.replace("Comp", "comp"), "wrong-kind", "did you mean Component?"),
    "capital-type": (
        "job.yaml",
        CLEAN.replace("training-j", "Training-J"),
        "unknown-type",
        "mean training-job?",
    ),
    "capital-env": ("job.yaml", CLEAN.replace("prod", "Prod"), "unknown-environment", "did you mean prod?"),
    "accented-name": ("job.yaml", CLEAN.replace("name: job", "name: été"), "invalid-value", "lower-case"),
    "notepad": ("job.yaml.txt", CLEAN.encode("utf-8-sig"), *NOT_READ),
    "half-written": ("job.yaml.txt", "kind: Component\n", *NOT_READ),
    "trailing-space": ("job.yaml ", CLEAN, *NOT_READ),
    "no-ending": ("job", "# notes\n" * 999 + CLEAN, *NOT_READ),
    "no-ending-utf-16": ("job", CLEAN.encode("utf-16"), *NOT_READ),
    "no-ending-utf-16-bare": ("job", CLEAN.encode("utf-16-be"), *NOT_READ),
    "json-ending": ("job.json", json.dumps(dict(reversed(json.loads(AS_JSON).items()))), *NOT_READ),
    "like-macos": ("._job.yaml", CLEAN, *NOT_READ),
    "submodule": ("runs", None, "not-a-file", "submodules are not followed"),
    "undecodable-name": (
        os.fsdecode(b"caf\xe9.yaml"),
        CLEAN.replace("prod", "x"),
        "unknown-environment",
        "no env",
    ),
}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    """One tenant for each case."""
    lab = Repo.lab(tmp_path_factory.mktemp("saved") / "the team's répo")
    for tenant, files in (SAME | {name: {case[0]: case[1]} for name, case in NAMED.items()}).items():
        lab.tenant(tenant, "quota: {prod: {h100: 1}}")
        for name, content in files.items():
            if content is None:
                GitRepo.of(Repo.lab(lab.root / "tenants" / tenant / name), lab.root.with_name("runs.git"))
            else:
                lab.write(f"tenants/{tenant}/{name}", content)
    (lab.root / "tenants/editors/.#job.yaml").symlink_to("me@laptop.1234")
    return GitRepo.of(lab)


@pytest.fixture(scope="module")
def checked(repo):
    return repo.check().findings


@pytest.fixture(scope="module")
def published(repo, checked):
    return repo.report("publish", "prod", code=None)["findings"]


@pytest.mark.parametrize("name", SAME)
def test_it_gives_what_the_clean_file_gives(repo, checked, published, name):
    assert [each for each in checked + published if each["file"].startswith(f"tenants/{name}/")] == []
    runs = repo.release("prod")["tenants"]
    assert runs[name]["runs"] == runs["clean"]["runs"] != {}


@pytest.mark.parametrize("source", ["checked", "published"])
@pytest.mark.parametrize("name", NAMED)
def test_the_cause_is_named(request, source, name):
    _, _, rule, words = NAMED[name]
    [finding] = (
        each for each in request.getfixturevalue(source) if each["file"].startswith(f"tenants/{name}/")
    )
    assert finding["rule"] == rule
    assert words in f"{finding['message']} {finding['help']}"


@pytest.mark.parametrize("form", ["github", "sarif", "junit"])
def test_every_format_can_name_a_file_whose_name_is_not_utf_8(lab, form):
    lab.write(os.fsdecode(b"tenants/team/caf\xe9.yaml"), "kind: Job\n")
    result = lab.spawn("check", "--format", form)
    assert (result.code, result.err) == (1, "")
    assert "tenants/team/caf" in result.out


def test_a_source_folder_in_other_letter_case_is_not_skipped_silently(lab):
    lab.write("Tenants/team/job.yaml", CLEAN)
    assert lab.check().places == [("unread-file", "Tenants", 1)]


def test_the_catalogue_and_policies_may_be_saved_on_windows(lab):
    lab.component("team", "job")
    expected = lab.render().files
    for folder in ("components", "traits", "policies"):
        for path in (lab.root / folder).rglob("*.*"):
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    result = lab.render()
    assert (result.findings, result.files) == ([], expected)
