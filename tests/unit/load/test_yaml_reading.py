"""Reading YAML without retyping it, and within bounds."""

import pytest

from gpuplane.load.yaml_text import YamlError, parse

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def test_scalars_stay_as_typed():
    assert parse(b"[no, 0100, 0.10, 1:30, 1e-5, ~, '~']").documents == [
        ["no", "0100", "0.10", "1:30", "1e-5", None, "~"]
    ]


def test_own_keys_win_over_merged_ones():
    assert parse(b"a: &a {x: p, y: q}\nb: {x: r, <<: *a}").documents[0]["b"] == {"x": "r", "y": "q"}


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (b"a: 1\nb: 2\na: 3\n", 3, "the key a is repeated"),
        (b"a: 1\nb: caf\xe9 au lait\n", 2, "UTF-8"),
        (b"a: 1\nb: &b [*b]\n", 2, "no anchor"),
        (b"a: 1\nb: {{ .Values.b }}\n", 2, "a key must be plain text"),
        (b"a: 1\n<<<<<<< HEAD\nb: 2\n=======\n", 3, "merge conflict"),
        (b"[" * 100 + b"]" * 100, 1, "nested more than"),
        ("a:\xa01\nb: 2\n".encode(), 2, "line 1 has a no-break space"),
        (b"```yaml\na: 1\n```\n", 1, "Markdown"),
        (BOMB.encode(), 18, "aliases expand"),
    ],
    ids=["repeated", "latin-1", "recursive", "template", "conflict", "deep", "pasted", "fenced", "bomb"],
)
def test_what_cannot_be_read_is_refused_at_its_line(content, line, words):
    with pytest.raises(YamlError) as caught:
        parse(content)
    assert words in f"{caught.value} {caught.value.help}"
    assert caught.value.span.line == line
