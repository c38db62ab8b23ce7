"""Pointing editors at the schema takes nothing away."""

import json

import pytest

from gpuplane.authoring.editor_settings import with_schema
from gpuplane.authoring.editors import SCHEMA_FILE, SETTINGS_FILE
from tests.support.catalogue import add_type
from tests.support.repo import Repo


@pytest.mark.parametrize(
    "before",
    [
        "",
        "{}",
        '{"a": "http://x", "b": {"yaml.schemas": {}}}',
        '{"yaml.schemas": {}}',
        '{\r\n  "a": 1,\r\n  "yaml.schemas": {"other.json": "x.yaml"}\r\n}\r\n',
    ],
)
def test_other_settings_stay(before):
    after = with_schema(before, "s.json")
    settings, earlier = json.loads(after), json.loads(before or "{}")
    assert "tenants/**/*.yaml" in settings["yaml.schemas"].pop("./s.json")
    assert settings == {"yaml.schemas": {}} | earlier
    assert with_schema(after, "s.json") == after


def test_comments_and_trailing_commas_stay():
    tail = '\n  /* "yaml.schemas": { */\n  "a": [1,], // why\n}\n'
    after = with_schema("// {mine}\n{" + tail, "s.json")
    assert after.startswith('// {mine}\n{\n  "yaml.schemas": {\n    "./s.json"')
    assert after.endswith("}," + tail)


@pytest.mark.parametrize("broken", ['{"a": ', "[]", '{"yaml.schemas": 1}'])
def test_settings_that_cannot_be_read_are_left_alone(lab, broken):
    lab.write(SETTINGS_FILE, broken)
    result = lab.run("schemas", "editor")
    assert (result.code, lab.read(SETTINGS_FILE)) == (0, broken)
    assert "is left as it is" in result.out


def test_init_new_and_upgrade_keep_editors_informed(tmp_path):
    repo = Repo(tmp_path)
    repo.write(SETTINGS_FILE, '{"editor.tabSize": 2}')
    assert repo.run("init").code == 0
    assert json.loads(repo.read(SETTINGS_FILE)).keys() == {"editor.tabSize", "yaml.schemas"}

    assert repo.run("new", "tenant", "vision").code == 0
    first = repo.read("tenants/vision/tenant.yaml").splitlines()[0]
    way = first.removeprefix("# yaml-language-server: $schema=")
    assert (tmp_path / "tenants/vision" / way).resolve() == (tmp_path / SCHEMA_FILE).resolve()

    add_type(repo, "batch", "{}")
    repo.write(SETTINGS_FILE, "{}")
    assert repo.run("init", "--upgrade", "--yes").code == 0
    assert ('"batch"' in repo.read(SCHEMA_FILE), repo.read(SETTINGS_FILE)) == (True, "{}")
