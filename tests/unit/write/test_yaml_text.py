"""Written YAML means the same to Python and to Go."""

import json
import random
import subprocess

import pytest
import yaml

from gpuplane.engines.programs import engine
from gpuplane.write.yaml_text import documents

LOOKALIKES = r"""
1e-5 08 no 1:30 0100 0x1F 0o7 0b1 1_000 .5 +1 -1 .inf -.inf .NaN NaN Infinity y N On ~ null Null
2027-01-02 2027-01-02T03:04:05Z = << --- ... - -- -a a: a:b ? * & ! | > % @ ` # ' " \ { [ , /a e1
"""
WORDS = [*LOOKALIKES.split(), "", *" \n\n\n\t\r\0\x7f\x85\xa0\u2028\ufeffé😀"]


def text(generator):
    return "".join(generator.choices(WORDS, k=generator.choice([1, 1, 2, 3, 6])))


def value(generator, depth):
    roll, size = generator.random(), generator.randrange(4)
    if depth and roll < 0.3:
        return {text(generator): value(generator, depth - 1) for _ in range(size)}
    if depth and roll < 0.6:
        return [value(generator, depth - 1) for _ in range(size)]
    return text(generator) if roll < 0.9 else generator.choice([None, True, 0, -7, 2**53, 0.1, 1e-5, -2.5e-9])


@pytest.fixture(scope="module")
def body():
    generator = random.Random(0)
    return {
        "words": WORDS,
        "keys": dict.fromkeys(WORDS, 1),
        "values": [value(generator, 4) for _ in range(3000)],
    }


@pytest.mark.parametrize("loader", [yaml.SafeLoader, yaml.CSafeLoader])
def test_pyyaml_reads_back_what_was_written(body, loader):
    assert json.dumps(yaml.load(documents([body]), loader), sort_keys=True) == json.dumps(
        body, sort_keys=True
    )


def test_go_reads_back_what_was_written(body):
    command = [engine("opa"), "eval", "--stdin-input", "--format=raw", "yaml.unmarshal(input)"]
    quoted = json.dumps(documents([body]).decode(), ensure_ascii=False).encode()
    assert json.loads(subprocess.run(command, input=quoted, capture_output=True, check=True).stdout) == body


def test_the_layout_is_block_yaml_with_the_identity_first():
    body = {"spec": {"run": "a\nb\n", "args": ["--lr", "1e-5"]}, "kind": "Job", "apiVersion": "batch/v1"}
    expected = (
        'apiVersion: batch/v1\nkind: Job\nspec:\n  args:\n    - --lr\n    - "1e-5"\n  run: |\n    a\n    b\n'
    )
    assert documents([body, {"a": {}}]).decode() == expected + "---\na: {}\n"
