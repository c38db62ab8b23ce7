"""Every type and trait against the examples in its own folder."""

import subprocess
from functools import partial

import _jsonnet
import pytest

from gpuplane.engines import jsonnet
from gpuplane.engines.cue_outline import Outline
from gpuplane.engines.programs import engine
from gpuplane.model.manifests import place_of
from tests.support.marks import assert_as_marked, marks_in
from tests.support.repo import PROJECT, Repo, files_below, objects_in

FOLDERS = sorted(
    f"{parent}/{path.name}"
    for parent in ("components", "traits")
    for path in (PROJECT / parent).glob("[!_.]*")
    if path.is_dir()
)
EXAMPLES = [
    path
    for folder in FOLDERS
    for path in sorted((PROJECT / folder).glob("examples/*.yaml"))
    if not path.name.endswith(".expected.yaml")
]
REFUSED = [path for path in EXAMPLES if path.name.startswith("refused-")]
ACCEPTED = [path for path in EXAMPLES if path not in REFUSED]


def name_of(example):
    return f"{example.parents[1].name}-{example.stem}"


def lab_with(root, examples):
    """Each example has a copy of the tenant to itself, so that none changes what another renders."""
    lab = Repo.lab(root)
    lab.edit("platform/platform.yaml", "  egress:\n", "  egress:\n    internet: {cidrs: [0.0.0.0/0]}\n")
    lab.set("tenants/team/tenant.yaml", "team", egress=["internet", "object-store"])
    for example in examples:
        name = name_of(example)
        lab.write(f"tenants/{name}/tenant.yaml", lab.read("tenants/team/tenant.yaml"))
        lab.edit(f"tenants/{name}/tenant.yaml", "name: team\n", f"name: {name}\n")
        lab.write(f"tenants/{name}/{example.name}", example.read_bytes())
    nodes = next(
        each for each in objects_in(lab.read("platform/platform.yaml")) if each["kind"] == "Cluster"
    )["spec"]["nodes"]
    lab.set(
        "platform/platform.yaml",
        "main",
        nodes={name: count * (len(examples) + 1) for name, count in nodes.items()},
    )
    return lab


@pytest.fixture(scope="module")
def accepted(tmp_path_factory):
    lab = lab_with(tmp_path_factory.mktemp("accepted"), ACCEPTED)
    result = lab.render()
    assert result.findings == []
    return lab, result


@pytest.fixture(scope="module")
def refused(tmp_path_factory):
    lab = lab_with(tmp_path_factory.mktemp("refused"), REFUSED)
    return lab, lab.check()


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_has_an_example_that_passes_and_one_that_is_refused(folder):
    for examples in (ACCEPTED, REFUSED):
        assert any(path.parents[1] == PROJECT / folder for path in examples)
    for expected in (PROJECT / folder).glob("examples/*.expected.yaml"):
        assert expected.with_name(expected.name.replace(".expected", "")) in ACCEPTED


@pytest.mark.parametrize("example", ACCEPTED, ids=name_of)
def test_an_example_renders_its_expected_file(accepted, example, request):
    own = (name_of(example), True)
    files = [
        text
        for path, text in accepted[1].files.items()
        if place_of(path.partition("/")[2])[1:] == own and text
    ]
    rendered, expected = b"---\n".join(files).decode(), example.with_suffix(".expected.yaml")
    if request.config.getoption("--update-golden"):
        expected.write_text(rendered, "utf-8")
    assert rendered == expected.read_text("utf-8")


@pytest.mark.parametrize("example", REFUSED, ids=name_of)
def test_a_refused_example_is_refused_as_its_comment_says(refused, example):
    assert marks_in(example.read_text("utf-8"))
    assert_as_marked(*refused, f"tenants/{name_of(example)}/")


@pytest.mark.slow
def test_the_reference_jsonnet_renders_the_same(accepted, repo, monkeypatch, tmp_path):
    used = tmp_path / "used"

    def reference(name, program, ext_vars, import_callback, gc):
        def resolve(folder, name):
            path, text = import_callback(folder, name)
            return path, text.encode()

        used.touch()
        return _jsonnet.evaluate_snippet(name, program, ext_vars=ext_vars, import_callback=resolve)

    repos = [accepted[0], repo]
    expected = [each.render().files for each in repos]
    monkeypatch.setattr(jsonnet, "render", partial(jsonnet.render, evaluate=reference))
    monkeypatch.setattr("gpuplane.engines.parallel.cores", lambda: 1)
    for each, files in zip(repos, expected, strict=True):
        result = each.render()
        assert (result.code, result.files) == (0, files)
        used.unlink()


def test_contracts_are_laid_out_by_cue_fmt():
    files = [path for parent in ("components", "traits") for path in (PROJECT / parent).rglob("*.cue")]
    result = subprocess.run(
        [engine("cue"), "fmt", "--check", "--files", *files], capture_output=True, text=True
    )
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_parameter_has_a_comment(folder):
    files = {
        f"{each}/{path}": text
        for each in ("components/_lib", folder)
        for path, text in files_below(PROJECT / each).items()
    }
    outline = Outline(files, folder)
    assert outline.walk() or folder.startswith("traits/")
    assert [name for name, parameter in outline.walk() if not parameter.description] == []
