import codecs
import random

import pytest
import yaml

from gpuplane.authoring.source_edit import EditError, set_value
from gpuplane.model.values import Plain

STOP = ("spec", "stopped")
IN_DEV = ("spec", "perEnv", "dev", "stopped")


@pytest.mark.parametrize(
    ("before", "path", "value", "after"),
    [
        (
            "spec:\n  a:   'x'  # why\n\n# end\n",
            STOP,
            True,
            "spec:\n  a:   'x'  # why\n  stopped: true\n\n# end\n",
        ),
        ("spec:\n  a: 1", STOP, True, "spec:\n  a: 1\n  stopped: true"),
        ("spec:\r\n  a: é😀\r\n", STOP, True, "spec:\r\n  a: é😀\r\n  stopped: true\r\n"),
        ("spec:\n  a:\n  - x\nb: 1\n", STOP, True, "spec:\n  a:\n  - x\n  stopped: true\nb: 1\n"),
        ("spec:\n  a:\n# b\nb: 1\n", STOP, True, "spec:\n  a:\n  stopped: true\n# b\nb: 1\n"),
        ("spec:\n  a: |\n    x\n\nb: 1\n", STOP, True, "spec:\n  a: |\n    x\n  stopped: true\n\nb: 1\n"),
        ("spec:\n  b: 1\n  a: |\n    x", STOP, True, "spec:\n  b: 1\n  stopped: true\n  a: |\n    x"),
        ("spec:\n  a: |+\n    x\n\n", STOP, True, "spec:\n  stopped: true\n  a: |+\n    x\n\n"),
        ("spec: {a: 1 , } # c\n", STOP, True, "spec: {a: 1, stopped: true , } # c\n"),
        ("spec: {}\n", IN_DEV, True, "spec: {perEnv: {dev: {stopped: true}}}\n"),
        (
            "spec:\n    a: 1\n",
            IN_DEV,
            True,
            "spec:\n    a: 1\n    perEnv:\n        dev:\n            stopped: true\n",
        ),
        ("spec:  # c\nb: 1\n", STOP, True, "spec:  # c\n  stopped: true\nb: 1\n"),
        ("spec:\n  stopped: false # c\n", STOP, True, "spec:\n  stopped: true # c\n"),
        ("a: 'x'\n", ("a",), "it's", "a: 'it''s'\n"),
        ('a: "x"\n', ("a",), "y", 'a: "y"\n'),
        ("a: x\n", ("a",), "no", 'a: "no"\n'),
        ("a: x\n", ("a",), Plain("1.30"), "a: 1.30\n"),
        ("a: {b: x}\n", ("a", "b"), "r/i:v1", 'a: {b: "r/i:v1"}\n'),
        ("a: >\n  x\n  y\nb: 1\n", ("a",), "z", "a: z\nb: 1\n"),
        ("a: # c\n  - x\n  - y\nb: 1\n", ("a",), ["z"], "a: # c\n  - z\nb: 1\n"),
        ("a: # c\n  - x # of x\nb: 1\n", ("a",), [], "a: [] # c\nb: 1\n"),
        (
            "a:\r\n# above\r\n- 'x'  # of x\r\n- y # of y\r\n# end\r\n",
            ("a",),
            ["z", "x"],
            "a:\r\n- z\r\n# above\r\n- 'x'  # of x\r\n# end\r\n",
        ),
        ("a:\n- '1' # text\n- 2 # number\n", ("a",), [Plain("1"), "2"], 'a:\n- 1\n- "2"\n'),
        (
            "a:\n  b: {k: 1} # of b\n  c: 2 # of c\n  d: 3 # of d\n",
            ("a",),
            {"b": {"k": 1}, "c": 5, "e": 6},
            "a:\n  b: {k: 1} # of b\n  c: 5 # of c\n  e: 6\n",
        ),
        ("a:\n  - x\n  - y # c\n", ("a", 1), "z", "a:\n  - x\n  - z # c\n"),
        ("a:\n- x\n", ("a", 1), "z", "a:\n- x\n- z\n"),
        ("a:\n  - b: 1\n", ("a", 0, "c"), 2, "a:\n  - b: 1\n    c: 2\n"),
        ("a: &x 1\nb: *x\n", ("b",), 2, "a: &x 1\nb: 2\n"),
        ("a: &x {k: 1}\nb:\n  <<: *x\n", ("b", "k"), 2, "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"),
    ],
)
def test_only_the_value_changes(before, path, value, after):
    assert set_value(before.encode(), 0, path, value).decode() == after


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_other_documents_and_the_encoding_stay(mark, encoding):
    text = "# top\n---\na:    1\n---\n---\na: {}\n...\n---\na:   [ 3 ]\n"
    edited = set_value(mark + text.format(2).encode(encoding), 2, ("a",), 5)
    assert edited == mark + text.format(5).encode(encoding)


@pytest.mark.parametrize(
    ("text", "path", "words"),
    [
        ("a: &x {k: 1}\nb: *x\n", ("b", "k"), r"b is the alias \*x"),
        ("a: &x {k: 1}\nb: *x\n", ("a", "new"), "anchor &x"),
        ("a: {k: &x 1}\nb: *x\n", ("a",), "anchor &x"),
        ("a: &x {k: {m: 1}}\nb: {<<: [*x]}\n", ("b", "k", "n"), "from a merge"),
        ("a: 1\n", ("a", "b"), "a is not a map. To make it one, set the whole field to '{b: VALUE, ...}'"),
        ("a: [1]\n", ("a", 2), "no item 2"),
        ("a: [\n", ("a",), "not valid YAML"),
        ("a: 1\na: 2\n", ("a",), "repeated"),
        ("", ("a",), "no document 1"),
    ],
)
def test_what_cannot_be_set_alone_is_refused(text, path, words):
    with pytest.raises(EditError, match=words):
        set_value(text.encode(), 0, path, 2)


def test_another_parser_reads_the_change_and_nothing_else():
    chance = random.Random(5)

    def data(depth):
        if not depth or chance.random() < 0.3:
            return chance.choice(
                [1, True, None, "no", "a: b", "two\nlines\n", "é # x", "", [], [1, {"k": 2}]]
            )
        return {key: data(depth - 1) for key in chance.sample("abcd", chance.randint(0, 3))}

    for _ in range(200):
        document = {"a": data(3), "b": data(2)}
        style = {"default_flow_style": chance.choice([None, True, False]), "indent": chance.choice([2, 4])}
        text = yaml.safe_dump(document, width=30, line_break=chance.choice(["\n", "\r\n"]), **style)
        holder, path = document, [chance.choice("abc")]
        while isinstance(holder.get(path[-1]), dict) and chance.random() < 0.8:
            holder = holder[path[-1]]
            path.append(chance.choice("abcde"))
        holder[path[-1]] = value = data(2)
        assert yaml.safe_load(set_value(text.encode(), 0, tuple(path), value)) == document, text
