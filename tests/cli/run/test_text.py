"""What a user types reaches the container as typed, and cannot act on the terminal."""

import json
import random
import re

import pytest

from gpuplane.live.runs.draft import Changes, drafted, read_component
from gpuplane.load.folder import FolderTree
from gpuplane.pipeline.sources import read_sources
from gpuplane.write.terminal import log_line
from tests.cli.run.dry_runs import FROM_FLAGS, as_started, dry_run, job_of, main_of, variables_of
from tests.support.repo import Repo, objects_in

WORDS = (
    *(
        "$(HOME)",
        "$(date +%s)",
        "$$",
        "$$(HOME)",
        "$$$",
        "$HOME",
        "${HOME}",
        "$(",
        "$((1 + 2))",
        "$(a $(USER))",
    ),
    *("it's", '"quoted"', "a b", " padded ", "", "; rm -r *", "`id`", "a\\b", "a\nb\n", "a\r\nb", "\ttab"),
    *(
        "--",
        "--env",
        "-f",
        "gpus=3",
        "0.10",
        "1e-5",
        "010",
        "no",
        "null",
        "~",
        "[a]",
        "{a: b}",
        "*a",
        "&a",
        "# a",
    ),
    *(
        "%(name)s",
        "é日本🙂",
        "\x1b[2J",
        "\x7f",
        "\x85",
        "\u2028",
        "\u200b",
        "\ufeff",
        "“curly”",
        "<<<<<<< HEAD",
    ),
)
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


def test_every_word_of_a_command_arrives_as_typed(shared):
    result = dry_run(shared, *FROM_FLAGS, "--", "echo", *WORDS)
    assert result.code == 0, result.out + result.err
    assert not CONTROL.search(result.out)
    [job] = objects_in(result.out)
    assert {"HOME", "USER"} <= variables_of(job).keys()
    assert as_started(main_of(job)["command"], variables_of(job)) == ["echo", *WORDS]


def test_random_words_arrive_as_typed(shared):
    catalogue, rng = read_sources(FolderTree(shared.root)).catalogue, random.Random(0)
    pieces = (*WORDS, *"$$$(())", "HOME")
    for _ in range(30):
        words = ["".join(rng.choices(pieces, k=rng.randrange(5))) for _ in range(8)]
        text = drafted(None, Changes(command=words), "dev", catalogue)
        command = read_component(text, "nlp", "dev").parameters["command"]
        assert as_started(command, {"HOME": "/home"}) == words


def test_only_the_runs_own_variables_expand(shared):
    job = job_of(shared, *FROM_FLAGS, "envVars.LR=0.10", "--", "sh", "-c", "train $(LR) $(date) $$")
    assert as_started(main_of(job)["command"], variables_of(job))[2] == "train 0.10 $(date) $$"
    sweep = job_of(
        shared, *FROM_FLAGS, "--type", "sweep", "grid={LR: [1, 2]}", "--", "train", "$(LR)", "$(USER)"
    )
    assert as_started(main_of(sweep)["command"], {"LR": "2", "USER": "x"})[-2:] == ["2", "$(USER)"]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (("python", "-u", "src/Train_V2.final.py"), "train-v2-final"),
        (("bash", "01_prepare.sh"), "prepare"),
        (("python", "--config=a.py", "b.py"), "b"),
        (("python", f"{'a' * 29}_{'b' * 40}.py"), "a" * 29),
        (("python", "训练.py"), "run"),
        (("python", "no.py"), "no"),
        (("python", "$(id);`id`.py"), "id-id"),
        (("python", "-m", "trainer"), "app"),
    ],
)
def test_any_script_gives_a_valid_name(shared, command, name):
    assert job_of(shared, *FROM_FLAGS, "--", *command)["metadata"]["labels"]["cost/component"] == name


@pytest.mark.parametrize(
    "words",
    [
        (*FROM_FLAGS, "\x1b[2J"),
        (*FROM_FLAGS, "\x1b[2J=1"),
        (*FROM_FLAGS, "--type", "\x1b[2J\u202e"),
        (*FROM_FLAGS, "--code", "\x1b[2J"),
        ("nlp", "--env", "dev", "--image", "\x1b]0;title\x07"),
        ("nlp", "--env", "\x1b[2J"),
        ("-f", "\x1b[2J.yaml"),
        ("-f", "project.yaml"),
    ],
    ids=ascii,
)
def test_a_message_has_no_control_characters(shared, desk, words):
    metadata = {"name": "a", "project": "\x1b[2J"}
    head = {"apiVersion": "gpuplane.dev/v1", "kind": "Component", "metadata": metadata}
    Repo(desk).write("project.yaml", json.dumps(head | {"spec": {"type": "sweep", "env": "dev"}}))
    result = dry_run(shared, *words)
    assert result.code in (1, 2)
    assert "error" in result.out + result.err
    assert not CONTROL.search(result.out + result.err)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("\t50%\r100%\n", "\t50%\r100%\n"),
        ("\x1b[31mred\n", "\x1b[31mred\x1b[0m\n"),
        ("\x1b]52;c;YQ==\x07\x1b[2J\x9b\n", "\\x1b]52;c;YQ==\\x07\\x1b[2J\\x9b\n"),
    ],
    ids=("progress", "colour", "clipboard"),
)
def test_a_terminal_gets_only_a_logs_text_and_colours(written, shown):
    assert log_line(written) == shown
