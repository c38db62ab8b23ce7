"""Every `gpuplane` command in the docs is run, or else parsed, with the test that runs it named here."""

import io
import re
from contextlib import redirect_stderr, redirect_stdout
from glob import glob

import pytest

from gpuplane.cli.commands import split_command
from gpuplane.cli.main import main, parser
from tests.docs.commands import arguments_of, command_parsers, mentioned, shown
from tests.docs.pages import PAGES, blocks, prose, read
from tests.support.git import GitRepo
from tests.support.repo import Repo

# The commands and flags that need a server, each with the tests that run it against a real one.
NEEDS_A_SERVER = {
    **dict.fromkeys(("run", "runs", "logs", "cancel", "shell"), "tests/containers/test_experiments.py"),
    "status": "tests/live/status/test_status.py",
    "rerun": "tests/live/runs/test_rerun.py",
    "retire": "tests/live/runs/test_retire.py",
    "drift": "tests/live/drift/test_drift.py",
    "apply": "tests/live/drift/test_apply.py",
    "doctor": "tests/live/doctor/test_doctor.py",
    "pull": "tests/cluster/test_schemas.py",
    "cost": "tests/live/cost/test_totals.py",
    "--kubeconfig": "tests/cluster/test_import.py",
    "--opa-url": "tests/gate/test_policy_engines.py",
}
COMMANDS = command_parsers()
SCRIPTED = [page for page in PAGES if shown(page) and page != "docs/start.md"]
MENTIONS = sorted({" ".join(words) for page in PAGES for words in mentioned(page)})


def is_local(words):
    return {*NEEDS_A_SERVER, "--context"}.isdisjoint(words)


def is_complete(words):
    """Whether a mention can be typed as it is: it has no placeholder, and lacks no argument."""
    if re.search(r"\b[A-Z]{2,}\b|[\[|]", " ".join(words).replace("HEAD", "")):
        return False
    with redirect_stderr(io.StringIO()):
        try:
            parser().parse_args(words)
        except SystemExit:
            return False
    return words[0] not in ("init", "import") or len(words) > 1


def run(words):
    assert not any(word.startswith(("/", "~")) for word in words), "it would leave the test's folder"
    words = [each for word in words for each in (sorted(glob(word)) if "*" in word else [word])]  # noqa: PTH207
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        try:
            code = main(words)
        except SystemExit as ended:
            code = ended.code
    assert code == 0, f"$ gpuplane {' '.join(words)}\n{printed.getvalue()}"


@pytest.fixture(scope="module")
def _released(tmp_path_factory):
    repo = GitRepo.of(Repo.example(tmp_path_factory.mktemp("released") / "repo"))
    for release in range(2):
        repo.report("publish", "dev", "--push")
        repo.report("promote", "staging", "--push")
        repo.report("promote", "prod", "--push")
        assert repo.accept("promote/prod/all")
        repo.write("tenants/nlp/chat.yaml", f"{repo.read('tenants/nlp/chat.yaml')}# {release}\n")
        repo.merge()
    return repo


@pytest.fixture
def released(_released, tmp_path, monkeypatch):
    """The example as the current folder, with two releases in each environment and a change that waits."""
    repo = _released.copy(tmp_path)
    monkeypatch.chdir(repo.root)
    return repo


@pytest.mark.parametrize("page", SCRIPTED)
@pytest.mark.slow
def test_a_pages_code_blocks_run_in_their_order(page, released, monkeypatch):
    kueue_objects = blocks("docs/import.md", "yaml")[0]
    released.write("kueue/queues.yaml", kueue_objects)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(kueue_objects.encode())))
    for words in shown(page):
        arguments, rest = parser().parse_known_args(split_command(words)[0])
        assert all("=" in word and not word.startswith("-") for word in rest), words
        if is_local(words):
            run(words)
        if words[0] == "init" and not arguments.upgrade:
            monkeypatch.chdir(arguments.folder)
            if not arguments.empty:
                run(["check"])


@pytest.mark.parametrize("mention", MENTIONS)
@pytest.mark.slow
def test_a_command_in_running_text_exists_and_runs(mention, request, tmp_path, monkeypatch):
    words = mention.split()
    named = [leaf for name, leaf in COMMANDS.items() if f"{mention} ".startswith(f"{name} ")]
    assert named or mention in ("--help", "--version", "new", "schemas")
    assert {word for word in words[1:] if re.match("--.", word)} <= flags_of(*named)
    if not (is_local(words) and is_complete(words)):
        return
    if "--upgrade" in words:
        monkeypatch.chdir(tmp_path)
        run(["init", "."])
    else:
        request.getfixturevalue("released")
    run(words)


def flags_of(*commands):
    return {flag for leaf in commands for action in arguments_of(leaf) for flag in action.option_strings}


@pytest.mark.parametrize("page", PAGES)
def test_a_command_named_without_gpuplane_has_its_flags(page):
    for span in re.findall(r"`([^`]+)`", prose(page)):
        for name, leaf in COMMANDS.items():
            if span.startswith(f"{name} "):
                assert set(re.findall(r"--[-a-z]+", span)) <= flags_of(leaf), span


@pytest.mark.parametrize(("word", "path"), NEEDS_A_SERVER.items())
def test_what_needs_a_server_has_its_tests(word, path):
    assert word in {*" ".join(COMMANDS).split(), *flags_of(*COMMANDS.values())}
    assert "def test_" in read(path)


@pytest.mark.parametrize("page", PAGES)
def test_make_targets_and_workflows_exist(page):
    text = read(page)
    assert set(re.findall(r"(?:^|`)make (\w+)(?=`| +#| ARGS|$)", text, re.MULTILINE)) <= set(
        re.findall(r"^(\w+):", read("Makefile"), re.MULTILINE)
    )
    for file, rest in re.findall(r"gh workflow run (\S+\.yaml)([^`\n]*)", text):
        workflow = read(f".github/workflows/{file}")
        assert all(f" {name}:" in workflow for name in re.findall(r"-f ([-\w]+)=", rest)), rest
