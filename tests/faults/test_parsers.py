"""Seeded property tests of the parsers that are gpuplane's own. FUZZ_ROUNDS=100 makes them run longer."""

import os
import random
import re
import string
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pytest
import yaml
from kubernetes.utils import parse_quantity

from gpuplane.authoring.assignments import read_assignment
from gpuplane.engines import cue, jsonnet, opa
from gpuplane.load.components import load_components
from gpuplane.load.folder import FolderTree
from gpuplane.load.overlay import OverlayTree
from gpuplane.load.positions import located
from gpuplane.load.yaml_text import YamlError, lines_of, parse
from gpuplane.model import quantities
from gpuplane.model.errors import OutsideError, UsageError
from gpuplane.model.values import map_scalars
from gpuplane.workspace.release_file import read_release
from tests.support.repo import PROJECT

LIBRARY = {f"components/_lib/{path.name}": path.read_bytes() for path in PROJECT.glob("components/_lib/*")}
YAML_PIECES = [
    *" \t\n\r:-,[]{}#&*!|>'\"%@`\\?\0\x85\xa0é\u2028\ufeff\U0001f600",
    *(
        "---\n",
        "...\n",
        ": ",
        "- ",
        "<<: ",
        "&a ",
        "*a",
        "!!str ",
        "! ",
        "~",
        '"\\ud800"',
        '"\\0"',
        "1e99",
        "? ",
    ),
]


@pytest.fixture(params=range(int(os.environ.get("FUZZ_ROUNDS", "1"))))
def generator(request):
    return random.Random(request.param)


def jumble(generator, pieces, most):
    return "".join(generator.choices(pieces, k=generator.randint(0, most)))


def mistyped(generator, text, pieces):
    for _ in range(generator.randint(1, 3)):
        at = generator.randrange(len(text) + 1)
        text = text[:at] + jumble(generator, pieces, 2) + text[at + generator.choice([0, 0, 1, 1, 9]) :]
    return text


def accepted(shape, texts):
    """Those that one of the catalogue's shared shapes lets through."""
    schema = f'package schema\nimport "{cue.MODULE}/lib"\n#Parameters: text: lib.{shape}\n'
    contracts = cue.Contracts(LIBRARY | {"components/t/schema.cue": schema.encode()})
    results = contracts.complete([("components/t", {"text": text}) for text in texts])
    return [text for text, result in zip(texts, results, strict=True) if result]


def in_jsonnet(function, texts):
    template = f"function(params, ctx) {{all: std.map((import '../_lib/lib.libsonnet').{function}, params)}}"
    path = "components/t/template.jsonnet"
    call = {"template": path, "params": texts, "ctx": {}, "patches": []}
    [result] = jsonnet.render(LIBRARY | {path: template.encode()}, [call], {})
    return result.objects["all"]


def amounts(generator, count):
    numbers = ["0", "1", "5", "07", "64", "999", "4097", "."]
    endings = ["", "", "m", *"kKMGTPE", "Ki", "Mi", "Gi", "Ti", "Pi", "e3", "E-2", "B", " ", "\n", "-", "٣"]
    return [jumble(generator, numbers, 4) + jumble(generator, endings, 2) for _ in range(count)]


def test_a_quantity_means_what_it_does_to_the_kubernetes_client(generator):
    read = {}
    for text in amounts(generator, 3000):
        with suppress(ValueError):
            read[text] = quantities.parse(text)
    assert len(read) > 500
    for text, amount in read.items():
        rounding = quantities.UNIT if text.endswith("i") else 1
        assert abs(amount - parse_quantity(text) * 1000) < max(rounding, amount * Decimal("1e-26")), text
        for resource in ("cpu", "memory") if amount < 10**24 else ():
            assert quantities.parse(quantities.canonical(resource, amount)) == amount, text


@pytest.mark.parametrize(
    ("shape", "function", "unit"), [("#Cores", "milliCpu", 1), ("#Bytes", "mebibytes", quantities.MEBIBYTE)]
)
def test_contracts_templates_and_python_agree_on_an_amount(generator, shape, function, unit):
    texts = accepted(shape, amounts(generator, 600))
    assert len(texts) > 20
    for text, number in zip(texts, in_jsonnet(function, texts), strict=True):
        assert number == pytest.approx(-(-quantities.parse(text) // unit), rel=1e-12, abs=0), text


def test_a_duration_is_the_sum_of_its_parts(generator):
    units, seconds = {"d": 86400, "h": 3600, "m": 60, "s": 1}, {}
    for _ in range(200):
        parts = {unit: generator.choice([0, 1, 8, 90, 9999]) for unit in units if generator.random() < 0.5}
        text = "".join(f"{number:0{generator.randint(1, 4)}}{unit}" for unit, number in parts.items())
        seconds[text] = sum(number * units[unit] for unit, number in parts.items())
    odd = [
        text + ending for text in list(seconds)[:30] for ending in (" ", "\n", "5", "ms", ".5s", "1w", "H")
    ]
    texts = accepted("#Duration", [*seconds, *odd])
    assert texts == [text for text, total in seconds.items() if total]
    assert in_jsonnet("seconds", texts) == [seconds[text] for text in texts]


def as_a_runtime_reads(image):
    """The repository, tag and digest by the steps of the distribution project's grammar, or None."""
    rest, pinned, digest = image.partition("@")
    *folders, last = rest.split("/")
    last, tagged, tag = last.partition(":")
    is_host = folders and (set(folders[0]) & {*".:", *string.ascii_uppercase} or folders[0] == "localhost")
    host, path = (folders[0], [*folders[1:], last]) if is_host else ("docker.io", [*folders, last])
    name, has_port, port = host.partition(":")
    labels = name.split(".")
    if not (
        all(re.fullmatch("[A-Za-z0-9-]+", label) and label.strip("-") == label for label in labels)
        and (not has_port or re.fullmatch("[0-9]+", port))
        and all(re.fullmatch("[a-z0-9]+", word) for part in path for word in re.split(r"\.|__?|-+", part))
        and (not tagged or re.fullmatch(r"\w[-.\w]{0,127}", tag, re.ASCII))
        and (not pinned or re.fullmatch("sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}", digest))
    ):
        return None
    host = "docker.io" if host == "index.docker.io" else host
    return "/".join([host, *["library"] * (host == "docker.io" and len(path) == 1), *path]), tag, digest


# On each of these, the contract once differed from a runtime.
IMAGES = ["Python:3", "python:3:4", "my_app:1", "a..b/c:1", "a-/c:1", "a.io/b._c:1", f"a@sha512:{'0' * 128}"]
_FLOATING = """package test
read := [[data.lib.images.repository(image), count(floating) > 0, count(pinned) > 0] |
	some image in input
	floating := data.rules.pods.image_tags.findings with data.lib.images.used as {image}
		with data.lib.subject.name as "x"
	pinned := [1 | data.lib.images.pinned(image)]
]
"""


def test_contracts_and_policies_read_an_image_as_a_runtime_does(generator):
    parts = [
        [
            "",
            "",
            "ghcr.io/",
            "localhost/",
            "host:5000/",
            "docker.io/",
            "index.docker.io/",
            "Host/",
            "10.0.0.1/",
        ],
        ["", "acme/", "library/", "a/b-c/"],
        ["app", "my_app", "a.b", "latest", "5000"],
        ["", ":v1", ":latest", ":5000", ":V_1.0-rc"],
        ["", "", f"@sha256:{'a' * 64}", f"@sha512:{'b' * 128}"],
    ]
    images = ["".join(map(generator.choice, parts)) for _ in range(200)]
    images += [mistyped(generator, image, "/:@._-Aa0 \né") for image in images * 2] + IMAGES
    expected = {image: read for image in images if (read := as_a_runtime_reads(image))}
    assert set(accepted("#Image", images)) == set(expected)

    paths = [*PROJECT.glob("policies/lib/*.rego"), PROJECT / "policies/rules/pods/image_tags.rego"]
    modules = {path.name: path.read_text("utf-8") for path in paths if "_test" not in path.name}
    found = opa.query(modules | {"test.rego": _FLOATING}, "data.test.read", list(expected))
    assert dict(zip(expected, found, strict=True)) == {
        image: [repository, tag in ("", "latest") and not digest, bool(digest)]
        for image, (repository, tag, digest) in expected.items()
    }


def _without_nulls(value):
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_nulls, value))
    return None if value in ("", "~", "null", "Null", "NULL") else value


def test_a_mistyped_document_is_read_as_pyyaml_reads_it_or_refused_at_a_line(generator, tmp_path):
    paths = sorted(path for path in PROJECT.glob("tenants/*/*.yaml") if path.name != "tenant.yaml")
    texts, outcomes = [path.read_text("utf-8") for path in paths], set()
    for _ in range(600):
        text = mistyped(generator, generator.choice(texts), YAML_PIECES)
        content = text.encode(generator.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))
        tree = OverlayTree(FolderTree(tmp_path), {"tenants/t/tenant.yaml": b"", "tenants/t/c.yaml": content})
        sources = load_components(tree, "t", None)
        outcomes.add(bool(sources.findings))
        assert sources.components or sources.findings or "stopped" in text, content
        for finding in located(tree, sources.findings):
            assert 1 <= finding.span.line <= len(lines_of(content)) + 1, content
        with suppress(YamlError):
            ours = parse(content).documents
            theirs = list(yaml.load_all(content, yaml.CBaseLoader))
            assert "<<" in text or _without_nulls(ours) == _without_nulls(theirs), content
    assert outcomes == {True, False}


def test_an_unreadable_character_in_utf_16_is_refused_at_its_line():
    with pytest.raises(YamlError) as caught:
        parse("a: \u0a0a\u010a\nb: \0\n".encode("utf-16"))
    assert caught.value.span.line == 2


def test_a_mistyped_release_is_the_same_release_or_is_called_damaged(generator):
    text = (Path(__file__).parents[1] / "release/release-format-1.yaml").read_text("utf-8")
    release, refused = read_release(text.encode(), "env/prod"), 0
    for _ in range(600):
        try:
            assert read_release(mistyped(generator, text, YAML_PIECES).encode(), "env/prod") == release
        except OutsideError as error:
            refused += 1
            assert str(error).startswith("release.yaml on env/prod ")
    assert 0 < refused < 600


def test_an_assignment_gives_back_its_path_and_value(generator):
    for _ in range(1000):
        steps = generator.choices(["gpus", "a-b", "é", "0", "a.b", "x=y", "a b", "[0]", 0, 17], k=3)
        path = ("spec", *steps[: generator.randint(0, 3)])
        key = "".join(
            f"[{step}]"
            if isinstance(step, int)
            else f".{step}"
            if re.fullmatch(r"[-\w]+", step)
            else f'."{step}"'
            for step in path
        )[1:]
        text = "x" + jumble(generator, YAML_PIECES, 4)
        assert read_assignment(f"{key}={text}") == (path, text)
        flow = yaml.safe_dump([text, {"k": text}], default_flow_style=True, default_style='"')
        assert map_scalars(read_assignment(f"{key}={flow}")[1], str) == [text, {"k": text}]
        with suppress(UsageError):
            found, _ = read_assignment(
                mistyped(generator, f"{key}={flow}", [*YAML_PIECES, "=", ".", "\udce9"])
            )
            assert found and all(step != "" for step in found)
