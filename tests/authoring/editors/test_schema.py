"""The editors' schema, judged by a validator that is not the gate's."""

import json

import pytest
from jsonschema import Draft7Validator

from gpuplane.authoring.editors import SCHEMA_FILE, editor_files
from gpuplane.load.yaml_text import parse
from gpuplane.model.values import map_scalars
from tests.docs.pages import PAGES, files
from tests.support.catalogue import add_type
from tests.support.repo import PROJECT, SOURCES, document

JOB = "type: training-job\nenv: prod\nimage: ghcr.io/acme/a:v1\ngpus: 1\n"
SERVICE = JOB.replace("training-job", "inference-service")
TENANT = 'owners: ["@a"]\ngroups: [a]\ncostCenter: 1234\n'


@pytest.fixture(scope="module")
def schema():
    return json.loads(editor_files(PROJECT)[0].get(SCHEMA_FILE) or (PROJECT / SCHEMA_FILE).read_bytes())


def errors(schema, text):
    """An editor reads an unquoted number as a number."""
    values = [map_scalars(each, lambda plain: plain.typed) for each in parse(text.encode()).documents]
    return [error.message for value in values for error in Draft7Validator(schema).iter_errors(value)]


def test_this_repositorys_copy_is_current():
    assert list(editor_files(PROJECT)[0]) == [], "run: make docs"


def test_it_accepts_every_example_and_source(schema):
    Draft7Validator.check_schema(schema)
    patterns = [f"{folder}/**/*.yaml" for folder in SOURCES] + [
        "components/*/examples/*.yaml",
        "traits/*/examples/*.yaml",
        "tests/golden/sources/**/*.yaml",
        "tools/gpuplane/authoring/starter/*/**/*.yaml",
        "tools/gpuplane/authoring/presets/**/*.yaml",
    ]
    texts = {}
    for pattern in patterns:
        paths = [path for path in PROJECT.glob(pattern) if not path.match("refused-*")]
        assert paths, pattern
        texts |= {path: path.read_text("utf-8") for path in paths if not path.match("*.expected.yaml")}
    for page in set(PAGES) - {"docs/extending.md"}:
        texts |= {(page, path): text for path, text in files(page).items() if path.startswith(SOURCES)}
    assert {path: found for path, text in texts.items() if (found := errors(schema, text))} == {}


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("Component", JOB + "args: [--lr, 1e-5, 10, true]\ncpu: 0.5\nenvVars: {DEBUG: 1}"),
        ("Component", "type: training-job\nenv: [dev]\ngpus: 1\nperEnv: {dev: {image: ghcr.io/acme/a:v1}}"),
        ("Component", SERVICE + "replicas: {min: 1, max: 2}\nperEnv: {prod: {replicas: {max: 9}}}"),
        ("Component", JOB + "traits:\n- burst:\n- rdma: {lockMemory: true}"),
        ("Tenant", TENANT + "quota: {prod: {h100: 8, cpu: {cpu: 4, memory: 8Gi}}}"),
    ],
)
def test_it_accepts_what_the_gate_does(schema, kind, spec):
    assert errors(schema, document(kind, "a", spec)) == []


@pytest.mark.parametrize(
    ("kind", "spec", "words"),
    [
        ("Component", JOB + "gpu: 1", "'gpu' was unexpected"),
        ("Component", JOB + "replicas: 2", "'replicas' was unexpected"),
        ("Component", JOB + "retries: many", "is not of type 'integer'"),
        ("Component", JOB + "retries: 1001", "maximum of 1000"),
        ("Component", JOB + "memory: 64", "is not of type 'string'"),
        ("Component", JOB + "memory: 64GB", "does not match"),
        ("Component", JOB + "launcher: slurm", "is not one of"),
        ("Component", JOB + "sidecars: [{name: a, cpus: 1}]", "'cpus' was unexpected"),
        ("Component", JOB + "perEnv: {prod: {gpu: 2}}", "'gpu' was unexpected"),
        ("Component", JOB + "perEnv: {prod: {gpus: two}}", "is not of type 'integer'"),
        ("Component", JOB + "traits: [canary]", "is not one of"),
        ("Component", JOB + "traits: [{checkpoint: {volume: a, pth: /a}}]", "'pth' was unexpected"),
        ("Component", JOB + "traits: [{checkpoint: {volume: [a]}}]", "is not of type"),
        ("Component", "type: training-job\nenv: prod\ngpus: 1", "'image' is a required"),
        ("Component", "type: trainingjob\nenv: prod", "is not one of"),
        ("Tenant", TENANT + "quota: {}\nqouta: {}", "'qouta' was unexpected"),
        ("Tenant", TENANT + "quota: {prod: {h100: eight}}", "is not of type"),
        ("Environment", "clusters: onprem", "is not of type 'array'"),
        ("Deployment", "replicas: 1", "is not one of"),
    ],
)
def test_it_rejects(schema, kind, spec, words):
    [message] = errors(schema, document(kind, "a", spec))
    assert words in message


def test_a_custom_type_is_described_and_what_cannot_be_translated_is_let_through(lab):
    parameters = """
        // How many at once.
        shards: *4 | int & >=1
        mode: *"auto" |
            "1" | int
        tree?: #Tree
        #Tree: {
            below?: #Tree
        }
        name?: strings.MinRunes(2) & =~"(?i)^a"
        extra?: {
            known?: bool
            ...
        }
        if shards > 8 {
            reason!: string
        }
    """
    add_type(lab, "batch", "{}", parameters)
    assert lab.run("schemas", "editor").code == 0
    schema = json.loads(lab.read(SCHEMA_FILE))
    shards = {"type": "integer", "minimum": 1, "default": 4, "description": "How many at once."}
    assert schema["definitions"]["shards"] == shards
    head = "type: batch\nenv: prod\n"
    fine = "mode: '1'\nname: Ab\nextra: {other: 1}\ntree: {below: {}}"
    assert errors(schema, document("Component", "a", head + fine)) == []
    assert len(errors(schema, document("Component", "a", head + "mode: fast\nextra: {known: 1}"))) == 2
