"""`gpuplane schemas pull`, and the gate's verdicts on custom kinds against the API server's own."""

import json
import random
import shutil
from contextlib import suppress
from copy import deepcopy
from functools import cache

import pytest

from gpuplane.gate.schemas.built_in import is_built_in
from gpuplane.gate.schemas.pulled import PulledSchemas
from gpuplane.load.folder import FolderTree
from gpuplane.model.values import descend, dig, dotted
from gpuplane.pipeline.sources import read_sources
from tests.support.catalogue import add_type
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo, files_below
from tests.testbed.client import ApiError, ApiWarning, holds, ref
from tests.testbed.processes import LOOPBACK, free_port
from tests.testbed.showcase import in_parallel
from tests.testbed.upstream import all_crds

FOLDER = "platform/schemas/main"
PRESERVE = {"x-kubernetes-preserve-unknown-fields": True}
TEXT = {"type": "string"}


def map_of(required=(), **fields):
    return {"type": "object", "properties": fields} | ({"required": list(required)} if required else {})


# What the add-ons' CRDs seldom use, or use where nothing is rendered.
WIDGET_SPEC = map_of(
    ["size", "mode"],
    size={"type": "integer", "minimum": 0, "exclusiveMinimum": True, "maximum": 8},
    mode=TEXT | {"default": "fast", "enum": ["fast", "slow"]},
    colour=TEXT | {"pattern": "^(?i)(red|blue)?$"},
    description=TEXT | {"description": "A field whose name is a keyword.", "maxLength": 5},
    note=TEXT | {"nullable": True},
    port={"x-kubernetes-int-or-string": True},
    since=TEXT | {"format": "date-time"},
    pause=TEXT | {"format": "duration"},
    key=TEXT | {"format": "byte"},
    empty={"type": "object"},
    open=map_of(closed=map_of(a=TEXT)) | PRESERVE,
    anything=PRESERVE,
    byName={"type": "object", "additionalProperties": map_of(["a"], a=TEXT)},
    inner=map_of(spec=map_of(a=TEXT)) | {"x-kubernetes-embedded-resource": True},
    either=map_of(a=TEXT, b=TEXT) | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
    tags={"type": "array", "items": TEXT, "x-kubernetes-list-type": "set"},
    doors={
        "type": "array",
        "items": map_of(["name"], name=TEXT, side=TEXT | {"default": "left"}),
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["name", "side"],
    },
)
WIDGETS = ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com") | {
    "spec": {
        "group": "example.com",
        "names": {"kind": "Widget", "plural": "widgets"},
        "scope": "Namespaced",
        "versions": [
            {
                "name": name,
                "served": on,
                "storage": on,
                "schema": {"openAPIV3Schema": map_of(spec=WIDGET_SPEC)},
            }
            for name, on in (("v1", True), ("v0", False))
        ],
    }
}
INNER = {"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a"}, "spec": {"a": "b"}}
VALUES = [None, "", "other", "Not valid!", "x" * 300, -1, 0, 7, 70000, 0.5, True, False, [], {}]
WIDGET_CASES = [
    # Fields, and whether they are accepted.
    ({}, True),
    ({"size": 0}, False),
    ({"size": None}, False),
    ({"size": 1.5}, False),
    ({"mode": None}, True),
    ({"mode": "medium"}, False),
    ({"colour": "RED"}, True),
    ({"colour": "red\n"}, False),
    ({"description": "short"}, True),
    ({"description": "longer"}, False),
    ({"note": None}, True),
    ({"key": None}, False),
    ({"port": 80}, True),
    ({"port": "http"}, True),
    ({"port": True}, False),
    ({"since": "2027-01-02T03:04:05Z", "pause": "90s", "key": "YQ=="}, True),
    ({"since": "yesterday"}, False),
    ({"key": "?"}, False),
    ({"empty": {"a": 1}}, False),
    ({"open": {"a": {"b": 1}}, "anything": [{"a": 1}]}, True),
    ({"open": {"closed": {"b": 1}}}, False),
    ({"byName": {"x": {"a": "b"}}}, True),
    ({"byName": {"x": {"a": "b", "c": "d"}}}, False),
    ({"inner": INNER}, True),
    ({"inner": {"apiVersion": "v1"}}, False),
    ({"inner": INNER | {"other": 1}}, False),
    ({"inner": INNER | {"metadata": {"nom": "a"}}}, False),
    ({"either": {"a": "x"}}, True),
    ({"either": {"a": "x", "b": "y"}}, False),
    ({"tags": ["a", "a"]}, False),
    ({"tags": [None]}, False),
    ({"doors": [{"name": "a"}, {"name": "a", "side": "right"}]}, True),
    ({"doors": [{"name": "a"}, {"name": "a", "side": "left"}]}, False),
]


def with_widgets(repo, version="v1", kind="Widget"):
    entry = f"\n- {{apiVersion: example.com/{version}, kind: {kind}, resource: {kind.lower()}s}}\n"
    repo.write("components/kinds.yaml", repo.read("components/kinds.yaml") + entry)
    body = (
        f"{{apiVersion: 'example.com/{version}', kind: '{kind}', metadata: {{name: ctx.name}}, spec: params}}"
    )
    add_type(
        repo,
        f"{kind.lower()}-{version}",
        f"{{main: {body}}}",
        "size: int\ncolour?: string",
        "lifecycle: data",
    )
    return repo


def pull(repo, plane, *options):
    return repo.run("schemas", "pull", "--env", "prod", "--kubeconfig", plane.kubeconfig, *options)


@pytest.fixture(scope="module")
def pulled(equipped, tmp_path_factory):
    """A lab whose catalogue also has Widgets, after a pull."""
    equipped.client.apply(WIDGETS)
    equipped.client.wait(WIDGETS, "to be established", lambda live: holds(live, "Established"))
    repo = with_widgets(Repo.lab(tmp_path_factory.mktemp("pulled")))
    with_widgets(with_widgets(repo, "v0"), kind="Gadget")
    result = pull(repo, equipped)
    assert (result.code, "Not installed there: Gadget.example.com\n" in result.out) == (0, True), result
    return repo


@pytest.fixture
def copy(pulled, tmp_path):
    return Repo(shutil.copytree(pulled.root, tmp_path / "copy"))


@pytest.fixture(scope="module")
def judge(pulled):
    sources = read_sources(FolderTree(pulled.root))
    schemas = PulledSchemas(sources.tree, sources.platform)
    return lambda obj: schemas.check(obj, "main")


def refusal(client, obj):
    """The two ways to write an object refuse different things."""
    try:
        for write in (client.create, client.apply):
            with suppress(ApiWarning):
                write(obj, dry_run=True)
    except ApiError as error:
        return str(error)
    return None


def test_only_what_can_be_rendered_is_stored_without_prose(pulled):
    files = files_below(pulled.root / FOLDER)
    assert {"ClusterQueue.kueue.x-k8s.io.json", "Application.argoproj.io.json", "RayJob.ray.io.json"} <= {
        *files
    }
    assert "Workload.kueue.x-k8s.io.json" not in files
    assert b"keyword" not in files["Widget.example.com.json"]
    assert max(map(len, files.values())) < 150_000


def test_a_second_pull_mends_what_differs_and_removes_what_is_stale(copy, equipped):
    shutil.copytree(copy.root / FOLDER, copy.root / "platform/schemas/gone")
    copy.edit("platform/schemas/gone/.gpuplane-files", "# main", "# gone")
    before = files_below(copy.root / FOLDER)
    copy.write(f"{FOLDER}/RayJob.ray.io.json", "{}")
    copy.write(f"{FOLDER}/notes.md", "Ours.")
    copy.edit(
        "components/kinds.yaml",
        "example.com/v1, kind: Widget, resource: widgets",
        "v1, kind: A, resource: as",
    )
    copy.edit(
        "components/kinds.yaml",
        "example.com/v0, kind: Widget, resource: widgets",
        "v1, kind: B, resource: bs",
    )
    [cluster] = json.loads(pull(copy, equipped, "--format", "json").out)["clusters"]
    assert cluster["changed"] == ["RayJob.ray.io.json", "Widget.example.com.json", "index.json"]
    after = files_below(copy.root / FOLDER)
    assert after.keys() ^ before.keys() == {"notes.md", "Widget.example.com.json"}
    assert after["RayJob.ray.io.json"] == before["RayJob.ray.io.json"]
    assert [path.name for path in (copy.root / "platform/schemas").iterdir()] == ["main"]


def test_a_failed_pull_changes_nothing(copy, equipped, tmp_path):
    before, config = files_below(copy.root), equipped.kubeconfig.read_text()
    for old, new, words in [
        (equipped.client.url, f"https://{LOOPBACK}:{free_port()}", "cannot reach cluster main"),
        ('"token"', '"as": "ada", "token"', "does not let you read CustomResourceDefinition"),
    ]:
        (tmp_path / "config").write_text(config.replace(old, new))
        result = copy.run("schemas", "pull", "--env", "prod", "--kubeconfig", tmp_path / "config")
        assert (result.code, words in result.err) == (3, True), result.err
    assert files_below(copy.root) == before


def test_refusals_reach_the_authors_line_and_only_with_pulled_schemas(copy):
    copy.component("team", "sound", "type: widget-v1\nsize: 2\ncolour: Red")
    copy.component("team", "green", "type: widget-v1\nsize: 2\ncolour: green  # error[schema]: spec.colour")
    copy.component("team", "large", "type: widget-v1\nsize: 9  # error[schema]: at most 8")
    copy.component("team", "old", "type: widget-v0  # error[schema]: example.com/v0 Widget, only v1\nsize: 1")
    copy.component(
        "team", "other", "type: gadget-v1  # error[schema]: serves no example.com/v1 Gadget\nsize: 1"
    )
    assert_as_marked(copy, copy.check())
    shutil.rmtree(copy.root / FOLDER)
    assert copy.check().findings == []


def test_the_platforms_own_objects_are_checked_too(copy):
    copy.edit(
        f"{FOLDER}/index.json",
        '"LocalQueue.kueue.x-k8s.io": ["v1beta1", "v1beta2"]',
        '"LocalQueue.kueue.x-k8s.io": []',
    )
    copy.edit(f"{FOLDER}/AppProject.argoproj.io.json", '"sourceRepos"', '"repositories"')
    copy.write(
        f"{FOLDER}/Cohort.kueue.x-k8s.io.json", '{"versions": {"v1beta2": {"$ref": "elsewhere.json"}}}'
    )
    found = {(each["file"], each["message"].rpartition(": ")[2]) for each in copy.check().findings}
    assert found == {
        ("platform/platform.yaml", "cluster main serves no kueue.x-k8s.io/v1beta2 LocalQueue"),
        ("environments/prod.yaml", "there is no field sourceRepos in spec"),
        ("tenants/team/tenant.yaml", "there is no field sourceRepos in spec"),
        (
            f"{FOLDER}/Cohort.kueue.x-k8s.io.json",
            "this file is missing, or is not as this version of gpuplane would pull it",
        ),
    }


def test_every_example_passes_the_gate_with_pulled_schemas(showcase, pulled, tmp_path):
    repo = Repo(
        shutil.copytree(showcase.repo.root, tmp_path / "all", ignore=shutil.ignore_patterns("rendered"))
    )
    shutil.copytree(pulled.root / FOLDER, repo.root / FOLDER)
    assert repo.check().findings == []


@pytest.mark.parametrize(("fields", "accepted"), WIDGET_CASES, ids=str)
def test_each_feature_of_a_schema_is_read_as_the_server_reads_it(equipped, judge, fields, accepted):
    widget = ref("example.com/v1", "Widget", "trial", "default") | {"spec": {"size": 1} | fields}
    assert (refusal(equipped.client, widget) is None, judge(widget) == []) == (accepted, accepted)


def mutated(obj, chance):
    """The object with one change outside its own metadata, and a description of that."""
    obj = deepcopy(obj)
    places = [path for path, _ in descend(obj) if path[0] not in ("apiVersion", "kind", "metadata")]
    # By depth first, or nearly every change would be in a pod template.
    depth = chance.choice(sorted({len(path) for path in places}))
    *parent, key = path = chance.choice([path for path in places if len(path) == depth])
    holder = dig(obj, parent)
    alike = [value for value in VALUES if type(value) is type(holder[key])]
    change = chance.choice(chance.choice([["remove", "remove", "repeat"], alike or VALUES, VALUES]))
    if change == "remove":
        del holder[key]
    elif change == "repeat" and isinstance(holder, list):
        holder.append(holder[key])
    elif change == "repeat":
        holder[f"{key}X"] = holder[key]
    else:
        holder[key] = change
    return obj, f"{obj['kind']} {dotted(path)}: {change!r:.20}"


@cache
def beyond_the_schema(kind):
    """The messages of its CEL rules, and that for negative replicas, which the gate refuses as it counts pods."""
    [crd] = (each for each in all_crds() if each["spec"]["names"]["kind"] == kind)
    rules = (rule for path, value in descend(crd) if path[-1] == "x-kubernetes-validations" for rule in value)
    return {rule.get("message", rule["rule"]).strip() for rule in rules} | {
        "should be a non-negative integer"
    }


def test_verdicts_on_mutated_objects_are_the_servers(furnished, showcase, judge):
    furnished.apply(ref("v1", "Namespace", "argocd"))
    by_kind = {}
    for obj in showcase.result.objects():
        if not is_built_in(obj["apiVersion"].rpartition("/")[0], "1.34"):
            by_kind.setdefault(obj["kind"], []).append(obj)
    chance = random.Random(1)
    cases = [mutated(chance.choice(objects), chance) for objects in by_kind.values() for _ in range(12)]
    # An object that exists would lend the fields that a mutation removes.
    for obj, _ in cases:
        obj["metadata"]["name"] = "trial"
    answers = in_parallel(furnished, refusal, [obj for obj, _ in cases])
    differing = [
        (change, answer, judge(obj))
        for (obj, change), answer in zip(cases, answers, strict=True)
        if bool(answer) != bool(judge(obj))
        and not (answer and any(each in answer for each in beyond_the_schema(obj["kind"])))
    ]
    assert differing == []
    assert len(cases) / 5 < answers.count(None) < len(cases) * 4 / 5
