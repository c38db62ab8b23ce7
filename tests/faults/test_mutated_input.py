"""Whatever is done to the sources, or by a trait to its objects, ends in findings and never in a crash."""

import copy
import json
import os
import random

import pytest
import yaml

from gpuplane.model.values import descend, dig
from tests.support.catalogue import add_trait, in_containers
from tests.support.repo import PROJECT, objects_in

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("MUTATION_ROUNDS", "3"))
ODD = [
    *(
        None,
        True,
        0,
        -1,
        1,
        3,
        0.5,
        10**6,
        10**17,
        10**30,
        1e99,
        "",
        " ",
        "0",
        "1Ei",
        "999999999999Pi",
        "a\nb",
    ),
    *(
        "\0",
        "é\ufeff\u2028",
        "\\(x)",
        "x" * 300,
        "prod",
        "h100",
        "cpu",
        "burst",
        "scratch",
        "/",
        "0001-01-01",
    ),
    *(
        [],
        [None],
        [[]],
        ["a", "a"],
        [{"a": 1}],
        {},
        {"a": None},
        {"": ""},
        {"a.b: c": {"#d": [1]}},
        {"min": 1},
    ),
]


def mutated(value, generator, below=()):
    value = copy.deepcopy(value)
    *way, last = generator.choice([path for path, _ in descend(dig(value, below), below)])
    holder, action = dig(value, way), generator.random()
    if action < 0.15:
        del holder[last]
    elif action < 0.25 and isinstance(holder, dict):
        holder[generator.choice([each for each in ODD if isinstance(each, str)])] = holder.pop(last)
    else:
        holder[last] = generator.choice(ODD)
    return value


def assert_judged(repo, monkeypatch):
    monkeypatch.setenv("GPUPLANE_DEBUG", "1")
    result = repo.check()
    assert result.code in (0, 1), result.err
    assert len({json.dumps(each) for each in result.findings}) == len(result.findings)
    for each in result.findings:
        assert each["rule"] not in ("invalid-policy", "catalogue"), each
        assert (repo.root / each["file"]).exists()


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_mutated_components_and_tenants(repo, monkeypatch, seed):
    generator = random.Random(seed)
    repo.set("platform/clusters.yaml", "onprem", nodes={"h100": 900, "l40s": 600, "cpu": 400})
    sources = sorted(repo.root.glob("tenants/*/*.yaml"))
    examples = [
        path for path in sorted(PROJECT.glob("components/*/examples/*.yaml")) if len(path.suffixes) == 1
    ]
    for index in range(120):
        path = generator.choice(sources + examples)
        document = generator.choice(objects_in(path.read_bytes()))
        document["metadata"]["name"] = name = f"mutant-{index}"
        folder = path.parent.name if path in sources else "recsys"
        target = f"{name}/tenant" if document["kind"] == "Tenant" else f"{folder}/{name}"
        below = ("spec",) if index % 10 else ()
        repo.write(f"tenants/{target}.yaml", yaml.safe_dump(mutated(document, generator, below)))
    assert_judged(repo, monkeypatch)


@pytest.mark.parametrize("seed", range(ROUNDS * 2))
def test_a_mutated_platform(repo, monkeypatch, seed):
    generator = random.Random(seed)
    paths = sorted([*repo.root.glob("platform/*.yaml"), *repo.root.glob("environments/*.yaml")])
    for path in generator.sample(paths, 2):
        path.write_text(yaml.safe_dump_all(mutated(objects_in(path.read_bytes()), generator)))
    assert_judged(repo, monkeypatch)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_mutated_objects(lab, monkeypatch, seed):
    generator = random.Random(seed)
    add_trait(lab, "replace", "std.parseJson(params.objects)", "objects: string")
    examples = sorted(PROJECT.glob("components/*/examples/*.expected.yaml"))
    lab.set("platform/platform.yaml", "main", nodes={"h100": 9000, "h100-spot": 2, "cpu": 20})
    for index in range(60):
        expected, name = generator.choice(examples), f"t{index}"
        example = expected.with_name(expected.name.replace(".expected", ""))
        text = expected.read_text("utf-8").replace(f"{example.parents[1].name}-{example.stem}", name)
        objects = {str(role): body for role, body in enumerate(objects_in(text))}
        for body in objects.values():
            del body["metadata"]["labels"]
        document = generator.choice(objects_in(example.read_bytes()))
        document["spec"]["traits"] = [{"replace": {"objects": json.dumps(mutated(objects, generator))}}]
        lab.tenant(name, "quota: {prod: {h100: 32}}\nstorage: 9Ti")
        lab.write(f"tenants/{name}/component.yaml", yaml.safe_dump(document))
    assert_judged(lab, monkeypatch)


def test_an_empty_name_from_a_trait_is_the_components(lab):
    add_trait(
        lab,
        "nameless",
        "{[role]: objects[role] {metadata+: {name: null}} for role in std.objectFields(objects)}",
    )
    lab.component("team", "train", "gpus: 1\ntraits: [nameless]")
    assert lab.render().one("Job", "/train-")["metadata"]["name"].startswith("train-")


def test_an_empty_item_from_a_trait_is_refused(lab):
    add_trait(lab, "gap", in_containers("{volumeMounts+: [null]}"))
    lab.component("team", "train", "traits: [gap]")
    [finding] = lab.check().findings
    assert (finding["rule"], "is empty" in finding["message"]) == ("schema", True)
