"""Files that were emptied, or that a merge left unfinished."""

import pytest

from gpuplane.load.components import load_components
from gpuplane.load.folder import FolderTree
from tests.release.small import errors, publish, runs
from tests.support.repo import Repo

EMPTIED = [
    "",
    " \n\n",
    "# kind: Component\n",
    "---\n",
    "---\n# none\n---\n...\n",
    "\ufeff",
    "\ufeff\r\n",
    "null\n",
]
BOTH_SIDES = "<<<<<<< HEAD\n{}\n=======\n{}\n>>>>>>> topic\n"


@pytest.fixture
def lab(tmp_path):
    return Repo.lab(tmp_path)


def loaded(lab):
    return load_components(FolderTree(lab.root), "team", ["prod"])


@pytest.mark.parametrize("content", [*EMPTIED, b"\xff\xfe"])
def test_the_components_of_an_emptied_file_failed_to_load(lab, content):
    lab.write("tenants/team/train.yaml", content)
    sources = loaded(lab)
    [finding] = sources.findings
    assert (finding.rule, finding.severity, finding.tenant) == ("empty-file", "error", "team")
    assert "remove the file, or set stopped" in finding.help
    assert sources.failed_to_load("any-name")


@pytest.mark.parametrize("folder", ["tenants/team", "platform", "environments"])
def test_each_emptied_file_is_one_finding(lab, folder):
    lab.component("team", "train")
    for file in (lab.root / folder).glob("*.yaml"):
        path, content = f"{folder}/{file.name}", file.read_bytes()
        lab.write(path, "# Nothing is left.\n")
        assert lab.check().places == [("empty-file", path, 1)]
        lab.write(path, content)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (BOTH_SIDES.format("  cpu: 1", "  cpu: 2"), 1),
        (BOTH_SIDES.format("  cpu: 1", "  cpu: 2").replace("\n", "\r\n"), 1),
        ("  args: [\n" + BOTH_SIDES.format("    a,", "    b,") + "  ]\n", 2),
        ('  args: ["a\n' + BOTH_SIDES.format("    b", "    c") + '    d"]\n', 2),
        ("  args:\n  - |\n    a\n" + BOTH_SIDES.format("    b", "    c"), 4),
        ("  args:\n  - |\n    <<<<<<< HEAD\n    a\n    =======\n    b\n    >>>>>>> topic\n", 3),
        ("  cpu: 1\n>>>>>>> topic\n", 2),
    ],
)
def test_conflict_markers_are_named_also_where_they_parse(lab, text, line):
    path = lab.component("team", "train")
    above = lab.read(path)
    lab.write(path, above + text)
    sources = loaded(lab)
    [finding] = sources.findings
    assert (finding.rule, finding.span.line) == ("merge-conflict", above.count("\n") + line)
    assert sources.failed_to_load("train")


def test_text_that_only_looks_like_a_conflict_passes(lab):
    prompt = "Title\n=======\n<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE\n"
    lab.component("team", "train", "args:\n- |\n" + "".join(f"  {line}\n" for line in prompt.splitlines()))
    [component] = loaded(lab).components
    assert component.parameters["args"] == [prompt]


@pytest.mark.parametrize(
    "path",
    [
        "components/training-job/schema.cue",
        "components/_lib/lib.libsonnet",
        "components/sweep/trial.sh",
        "policies/main.rego",
    ],
)
def test_conflict_markers_are_named_in_the_catalogue_and_the_policies(lab, path):
    lab.component("team", "train")
    above = lab.read(path)
    lab.write(path, above + BOTH_SIDES.format("a", "b"))
    findings = lab.check().findings
    assert {finding["file"] for finding in findings} == {path}
    named = [finding["line"] for finding in findings if "merge conflict" in finding["message"]]
    assert named == [above.count("\n") + 1]


def test_publishing_an_emptied_file_keeps_its_run(live):
    published = runs(live, "dev", "nlp")
    live.write("tenants/nlp/train.yaml", "")
    assert errors(publish(live, code=None)) == ["empty-file"]
    assert runs(live, "dev", "nlp") == published != {}
