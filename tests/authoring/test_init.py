import io
import json

import pytest

from gpuplane.load import shipped
from tests.importing.inputs import flavor, gpus, queue, run_import
from tests.support.git import GitRepo, git
from tests.support.repo import Repo, files_below

TEMPLATE = "components/training-job/template.jsonnet"


def working_files(repo):
    return {path: text for path, text in files_below(repo.root).items() if not path.startswith(".git/")}


@pytest.fixture(scope="module")
def _started(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("started") / "my platform")
    assert repo.run("init").code == 0
    return GitRepo.of(repo)


@pytest.fixture
def started(_started, tmp_path):
    return _started.copy(tmp_path, _started.root.name)


@pytest.fixture
def newer(monkeypatch):
    """The files of a later gpuplane, to change before upgrading."""
    files = shipped.shipped_files()
    monkeypatch.setattr("gpuplane.authoring.shipping.shipped_files", lambda: dict(files))
    return files


def test_a_new_repository_passes_at_once(started):
    assert started.check().findings == []
    assert started.read(".github/CODEOWNERS").splitlines()[1] == "* @example/platform"
    assert "Already up to date" in started.run("init", "--upgrade").out
    paths = ("site/index.html", "rendered/dev", "tenants/site/tenant.yaml", "tenants/rendered/tenant.yaml")
    assert started.git("check-ignore", *paths).split() == list(paths[:2])


def test_an_empty_one_has_its_reviewers_and_says_where_it_is(tmp_path):
    git(tmp_path, "init", "--quiet")
    repo = Repo(tmp_path / "gpus")
    assert "GitHub reads .github/ only at the top" in repo.run("init", "--empty", "--owner", "@acme/it").out
    assert repo.read(".github/CODEOWNERS").splitlines()[1] == "* @acme/it"
    repo.edit("platform/platform.yaml", "@acme/it", "@acme/infra")
    assert run_import(repo, [flavor("l4"), queue("ads", l4=gpus(8))]).code == 0
    assert "/tenants/ads/ @acme/infra\n" in repo.read(".github/CODEOWNERS")
    assert "is a file" in repo.run("init", repo.root / "README.md/below").err


def test_it_takes_the_remote_without_its_password_and_keeps_a_readme(tmp_path):
    repo = Repo(tmp_path)
    git(tmp_path, "init", "--quiet")
    git(tmp_path, "remote", "add", "origin", "https://me:hunter2@git.example.com/acme/gpus.git")
    repo.write("README.md", "Ours\n")
    assert "README.md is left as it is" in repo.run("init", "--owner", "@acme/infra").out
    assert "repository: https://git.example.com/acme/gpus.git\n" in repo.read("platform/platform.yaml")
    assert (repo.read("README.md"), "@example" in repo.read(".github/CODEOWNERS")) == ("Ours\n", False)
    assert repo.check().findings == []


@pytest.mark.parametrize(
    ("path", "flags", "code", "words"),
    [
        ("platform/mine.yaml", (), 1, "--upgrade"),
        ("policies/main.rego", (), 1, "already has policies/main.rego"),
        ("components/button/index.js", (), 1, "already has components/button, which gpuplane would read"),
        ("environments/qa/values.yaml", ("--empty",), 1, "already has environments/qa, which"),
        ("CODEOWNERS", ("--empty",), 1, "already has CODEOWNERS"),
        ("notes.txt", ("--owner", "not an owner"), 2, "owners[0] must be"),
        ("notes.txt", ("--dry-run",), 2, "are for --upgrade"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, path, flags, code, words):
    repo = Repo(tmp_path)
    repo.write(path, "mine\n")
    result = repo.run("init", *flags)
    assert (result.code, words in result.err, files_below(tmp_path)) == (code, True, {path: b"mine\n"})


def test_an_upgrade_keeps_local_edits_and_shows_what_it_does(started, newer):
    started.write(TEMPLATE, "// Ours.\n" + started.read(TEMPLATE))
    started.write("traits/burst/definition.yaml", started.read("traits/burst/definition.yaml") + "# ours\n")
    started.remove("traits/run-as-root")
    started.commit()
    newer[TEMPLATE] = newer[TEMPLATE].replace(b"PET_NNODES", b"PET_NODES_IN_ALL")
    newer["components/_lib/lib.libsonnet"] = newer["components/_lib/lib.libsonnet"].replace(
        b"'workload'", b"'runner'"
    )
    newer["traits/burst/definition.yaml"] += b"# theirs\n"
    newer["traits/run-as-root/notes.md"] = newer["policies/notes.md"] = b"New.\n"
    del newer[".github/zizmor.yml"]
    before = working_files(started)

    unasked = started.run("init", "--upgrade")
    assert (unasked.code, "--yes" in unasked.err, working_files(started)) == (1, True, before)
    assert "example/hello" in unasked.out
    assert "+              value: runner" in unasked.out

    actions = json.loads(started.run("init", "--upgrade", "--yes", "--format", "json").out)["actions"]
    assert actions[".github/zizmor.yml"] == "remove"
    assert (actions["components/_lib/lib.libsonnet"], actions["policies/notes.md"]) == ("update", "add")
    assert actions["traits/burst/definition.yaml"] == "conflict"
    assert started.read("traits/burst/definition.yaml").endswith("# ours\n")
    assert started.read("traits/burst/definition.yaml.new").endswith("# theirs\n")
    assert started.read(TEMPLATE) == "// Ours.\n" + newer[TEMPLATE].decode()
    assert not (started.root / "traits/run-as-root").exists()
    assert started.check().findings == []
    assert "Already up to date" in started.run("init", "--upgrade").out


def test_an_upgrade_leaves_the_workflows_a_source_that_they_can_reach(started, monkeypatch):
    def installed_after(requirement, *flags):
        monkeypatch.setattr("gpuplane.authoring.shipping.installed_from", lambda: (requirement, None))
        assert started.run("init", "--upgrade", "--yes", *flags).code == 0
        return started.read(".github/requirements.txt").splitlines()[-1]

    first, second = (f"gpuplane @ git+https://git.example.com/gpuplane.git@v{each}" for each in (1, 2))
    assert installed_after("gpuplane @ file:///home/me/gpuplane", "--source", first) == first
    assert installed_after("gpuplane @ file:///home/me/gpuplane") == first
    assert installed_after(second) == second


@pytest.mark.parametrize(("answer", "added"), [("y\n", True), ("\n", False)])
def test_at_a_terminal_it_asks(started, newer, monkeypatch, answer, added):
    terminal = io.StringIO(answer)
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    newer["policies/notes.md"] = b"New.\n"
    assert started.run("init", "--upgrade").code == (0 if added else 1)
    assert (started.root / "policies/notes.md").exists() == added


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ("{", "is damaged"),
        ('{"gpuplane": "0.1.0", "files": {"../outside": "00"}}', "outside the repository"),
        ('{"gpuplane": "99.0.0", "files": {}}', "catalogue of gpuplane 99.0.0"),
    ],
)
def test_a_record_that_cannot_be_used(started, record, words):
    started.write(".gpuplane/shipped.json", record)
    result = started.run("init", "--upgrade", "--yes")
    assert (result.code, words in result.err) == (1, True)
