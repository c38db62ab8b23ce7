"""The outline and the JSON Schema of a contract, compared with what the real `cue` program does."""

import json
import random

import pytest
from jsonschema import Draft7Validator

from gpuplane.authoring.editors import SCHEMA_FILE
from gpuplane.engines import cue
from gpuplane.engines.cue_outline import MAX_SIZE, Outline
from gpuplane.engines.cue_schema import schema_of
from tests.support.catalogue import add_type
from tests.support.repo import PROJECT

FOLDER = "components/t"
LIBRARY = {"components/_lib/lib.cue": (PROJECT / "components/_lib/lib.cue").read_bytes()}


def contract(body):
    imports = f'import (\n\tlib "{cue.MODULE}/lib"\n)\n' if "lib." in body else ""
    return f"package schema\n{imports}#Parameters: {{{body}\n}}\n"


def outline_of(text):
    return Outline(LIBRARY | {f"{FOLDER}/schema.cue": text.encode()}, FOLDER)


def listed(outline):
    """Each parameter as `name`, `name!` if it is required, or `name=DEFAULT`."""
    return [
        name + "!" * parameter.required + (f"={parameter.default}" if parameter.default else "")
        for name, parameter in outline.walk()
    ]


def cue_accepts(cases):
    """For each contract's text and its values, which of the values `cue` accepts. Every contract must be valid."""
    files = {f"components/t{index}/schema.cue": text.encode() for index, (text, _) in enumerate(cases)}
    requests = [
        (f"components/t{index}", value) for index, (_, values) in enumerate(cases) for value in values
    ]
    contracts = cue.Contracts(LIBRARY | files)
    results = iter(contracts.complete(requests))
    assert contracts.broken == {}
    return [[next(results) is not None for _ in values] for _, values in cases]


def schema_accepts(text, values):
    schema = schema_of(outline_of(text).parameters)
    Draft7Validator.check_schema(schema)
    return [Draft7Validator(schema).is_valid(value) for value in values]


# Each form has the body of #Parameters, its outline, a value that is valid, and values that are not.
FORMS = {
    "shorthand": (
        "data: bucket!: string\ndata: zone: id: *1 | int",
        ["data", "data.bucket!", "data.zone", "data.zone.id=1"],
        {"data": {"bucket": "a", "zone": {"id": 2}}},
        [{"data": {"bucket": 1}}, {"data": {"bucket": "a", "other": 1}}, {"data": "a"}],
    ),
    "several fields on a line": (
        "a!: int, b?: string, c: *true | bool",
        ["a!", "b", "c=true"],
        {"a": 1, "b": "x", "c": False},
        [{}, {"a": 1, "b": 2}],
    ),
    "structs on one line": (
        "a?: {b!: int, c?: {d: *1.5 | number}}, e?: close({f?: int})",
        ["a", "a.b!", "a.c", "a.c.d=1.5", "e", "e.f"],
        {"a": {"b": 1, "c": {"d": 2}}, "e": {"f": 1}},
        [{"a": {}}, {"e": {"g": 1}}],
    ),
    "a value on later lines": (
        'a:\n*"x" |\n// Also:\n"y"\nb?: int &\n>=1 & (\n<=3)\nc: *1. | number\nd?: int',
        ['a="x"', "b", "c=1.", "d"],
        {"a": "y", "b": 3, "d": 1},
        [{"a": "z"}, {"b": 4}, {"b": 0}],
    ),
    "multi-line strings": (
        'a: *"""\n  fake!: {\n   "x"\n  """ | string\nb?: int\n_c: \'\'\'\n }\n \'\'\'',
        [r'a="fake!: {\n \"x\""', "b"],
        {"a": "x", "b": 1},
        [{"fake": 1}, {"a": 1}],
    ),
    "multi-line lists": (
        'a: *[\n"x",\n"y",\n] | [\n...string,\n]\nb?: [\n...{\nc!: int\n},\n]',
        ['a=["x", "y"]', "b", "b.*.c!"],
        {"a": ["z"], "b": [{"c": 1}]},
        [{"a": [1]}, {"b": [{}]}],
    ),
    "punctuation in strings": (
        r'a: *"{ // | \" #X" | "}", b?: =~#"^\d"{2}$"#, c?: int',
        [r'a="{ // | \" #X"', "b", "c"],
        {"a": "}", "b": '1""', "c": 1},
        [{"a": "{"}, {"b": "1"}],
    ),
    "interpolation": (
        'a!: string, b: *"\\(a + "}\\("{")")/x" | string, c?: int',
        ["a!", 'b="\\(a + \\"}\\(\\"{\\")\\")/x"', "c"],
        {"a": "x", "c": 1},
        [{"a": "x", "c": "x"}],
    ),
    "attributes": (
        '@note(a: "}")\na: *1 | int @go(A,type={x}) @b()\nb?: string @c("|")',
        ["a=1", "b"],
        {"a": 2, "b": "x"},
        [{"a": "x"}, {"b": 1}],
    ),
    "quoted and keyword labels": (
        '"a-b"!: int, "#c"?: int, if?: int, for: *1 | int, let?: int, $d?: int',
        ["a-b!", "#c", "if", "for=1", "let", "$d"],
        {"a-b": 1, "#c": 1, "if": 1, "for": 2, "let": 1, "$d": 1},
        [{}, {"a-b": 1, "if": "x"}],
    ),
    "pattern constraints": (
        'a?: [string]: b!: int, c?: {[Name= =~"^x"]: [...{d: *Name | string}]}',
        ["a", "a.*.b!", "c", "c.*.*.d=Name"],
        {"a": {"k": {"b": 1}}, "c": {"x1": [{"d": "y"}]}},
        [{"a": {"k": {}}}, {"c": {"y": []}}],
    ),
    "a pattern beside a field": (
        "a?: {[string]: {b?: int}, c?: {d?: int}}",
        ["a", "a.c", "a.c.d"],
        {"a": {"c": {"b": 1, "d": 1}, "e": {"b": 1}}},
        [{"a": {"c": {"d": "x"}}}],
    ),
    "computed labels": (
        '_key: "k", a?: {(_key): int, "\\(_key)2": int}',
        ["a"],
        {"a": {"k": 1, "k2": 2}},
        [{"a": 1}],
    ),
    "comprehensions": (
        "a: *1 | int, s: {}\nif a > 1 {b!: int, s: t?: int}\nfor k, v in {x: 1}\nlet w = v\nif w > 0\n{c?: int}",
        ["a=1", "s", "s.t", "b", "c"],
        {"a": 2, "b": 1, "c": 1, "s": {"t": 1}},
        [{"x": 1}, {"s": {"u": 1}}],
    ),
    "let, hidden fields and definitions": (
        'let Small = int & <=3\n_mode: *"x" | "y"\n#Pair: {l!: Small}\na?: #Pair, b: _mode',
        ["a", "a.l!", 'b="x"'],
        {"a": {"l": 3}, "b": "y"},
        [{"a": {"l": 4}}, {"b": "z"}, {"_mode": "x"}],
    ),
    "aliases": (
        'X="a-b": *1 | int, c?: Y={d!: int, e: *Y.d | int}, f: *X | int',
        ["a-b=1", "c", "c.d!", "c.e=Y.d", "f=X"],
        {"a-b": 2, "c": {"d": 1}},
        [{"a-b": "x"}, {"c": {}}],
    ),
    "embeddings": (
        "a?: {b?: int, lib.#SecretKey}, c?: {lib.#Port}, {d?: int}",
        ["d", "a", "a.secret!", "a.key!", "a.b", "c"],
        {"a": {"secret": "s", "key": "k", "b": 1}, "c": 80, "d": 1},
        [{"a": {"b": 1}}, {"c": 0}],
    ),
    "a name that the library also has": (
        "#Port: string, a?: #Port, b?: lib.#Port",
        ["a", "b"],
        {"a": "http", "b": 80},
        [{"a": 80}, {"b": "http"}],
    ),
    "alternative structs": (
        'a?: {kind!: "x", b?: int} | {kind!: "y"}, c?: {d?: int, {e!: int} | {f!: int}}',
        ["a", "a.kind!", "a.b", "c", "c.e!", "c.f!", "c.d"],
        {"a": {"kind": "y"}},
        [{"a": {"kind": "y", "b": 1}}, {"c": {"g": 1}}],
    ),
    "a shape that contains itself": (
        "#Tree: {name!: string, below?: [...#Tree]}, a?: #Tree",
        ["a", "a.name!", "a.below"],
        {"a": {"name": "x", "below": [{"name": "y", "below": []}]}},
        [{"a": {}}],
    ),
}


@pytest.fixture(scope="module")
def verdicts_of_cue():
    cases = [(contract(body), [valid, *invalid]) for body, _, valid, invalid in FORMS.values()]
    return dict(zip(FORMS, cue_accepts(cases), strict=True))


@pytest.mark.parametrize("form", FORMS)
def test_a_form_is_read_as_cue_reads_it(form, verdicts_of_cue):
    body, expected, valid, invalid = FORMS[form]
    verdicts = [True] + [False] * len(invalid)
    assert verdicts_of_cue[form] == verdicts
    assert listed(outline_of(contract(body))) == expected
    assert schema_accepts(contract(body), [valid, *invalid]) == verdicts


def test_a_comment_describes_the_field_directly_below_it():
    body = """
        // About nothing.

        // Two
        // lines.
        a?: int // Beside a.
        b?: int
        // The bucket.
        data: bucket!: string
        // A map.
        X=labels?: [string]: text?: string
        // Only c.
        c?: int, d?: int
    """
    outline = outline_of(contract(body))
    described = {name: parameter.description for name, parameter in outline.walk() if parameter.description}
    assert described == {"a": "Two lines.", "data.bucket": "The bucket.", "labels": "A map.", "c": "Only c."}
    assert outline.description_at(("labels", "team", "text")) == "A map."
    assert [outline.names_at(path) for path in (("labels",), ("labels", "team"), ("e",))] == [
        [],
        ["text"],
        [],
    ]


# Each has its tokens, and values near the edge of what it accepts.
SCALARS = [
    (["int", "&", ">=", "1"], [1, 0]),
    (["*", "2", "|", "int", "&", "<", "9"], [8, 9]),
    (["*", '"{a, b}"', "|", '"// c"'], ["// c", "c"]),
    (["=~", '"^[a-z]{2}$"', "|", "error", "(", '"must be two letters"', ")"], ["ab", "a"]),
    (["lib.#Port", "|", "null"], [80, None, 0]),
    (["[", "string", ",", "...string", "]"], [["a"], []]),
]


def random_value(generator, depth):
    """A CUE value as a tree, which `written` lays out and `sample` makes data for."""
    kind = generator.choice(["scalar", "struct", "struct", "list", "map", "|", "&"]) if depth else "scalar"
    if kind == "scalar":
        return kind, generator.choice(SCALARS)
    if kind == "struct":
        return random_struct(generator, depth - 1, "abc")
    if kind in ("|", "&"):
        return kind, [random_struct(generator, depth - 1, names) for names in ("ab", "cd")]
    return kind, random_value(generator, depth - 1)


def random_struct(generator, depth, names):
    chosen = generator.sample(names, generator.randint(1, len(names)))
    markers = ["?", "?", "!"]
    return "struct", [(name, generator.choice(markers), random_value(generator, depth)) for name in chosen]


def written(layout, value):
    """The value's text, in a layout that is chosen at random."""
    kind, content = value

    def gap():
        return layout.choice([" ", "\t", "\n", " // } note: {\n", "\r\n\n"])

    if kind == "scalar":
        return "".join(token + (gap() if token in "&|*([," else " ") for token in content[0]).replace(
            "r (", "r("
        )
    if kind in ("|", "&"):
        return f" {kind}{gap()}".join(written(layout, part) for part in content)
    if kind == "list":
        return f"[{gap()}...({written(layout, content)})]"
    fields = [("[string]", "", content)] if kind == "map" else content
    text = ""
    for name, marker, child in fields:
        label = layout.choice([name, f'"{name}"']) if marker else name
        inner, attribute = written(layout, child), layout.choice(["", ' @x(y="}")'])
        is_single = child[0] == "map" or (child[0] == "struct" and len(child[1]) == 1)
        if is_single and layout.random() < 0.5:
            inner = inner[1:-1].rstrip(", \n")
        text += f"{label}{marker}:{gap()}{inner}{attribute}" + layout.choice([", ", "\n", ",\n"])
    return "{" + text + "}"


def sample(generator, value):
    kind, content = value
    if kind == "scalar":
        return content[1][0] if generator.random() < 0.8 else generator.choice(content[1])
    if kind == "struct":
        return {name: sample(generator, child) for name, _, child in content if generator.random() < 0.9}
    if kind == "|":
        return sample(generator, generator.choice(content))
    if kind == "&":
        return sample(generator, content[0]) | sample(generator, content[1])
    return [sample(generator, content)] if kind == "list" else {"key": sample(generator, content)}


@pytest.mark.slow
def test_layout_changes_nothing_and_the_schema_accepts_what_cue_accepts():
    generator, cases = random.Random(1), []
    for _ in range(40):
        tree = random_struct(generator, 3, "abc")
        texts = [contract(written(generator, tree)) for _ in range(2)]
        first, second = map(outline_of, texts)
        assert listed(first) == listed(second), texts
        assert {name for name, _, _ in tree[1]} == set(first.names_at(()))
        assert schema_of(first.parameters) == schema_of(second.parameters), texts
        cases += [(text, [sample(generator, tree) for _ in range(5)]) for text in texts]
    pairs = []
    for (text, values), by_cue in zip(cases, cue_accepts(cases), strict=True):
        pairs += zip(by_cue, schema_accepts(text, values), strict=True)
        assert (True, False) not in pairs, (text, values)
    assert min(pairs.count((True, True)), pairs.count((False, False))) > 50


def test_invalid_cue_raises_nothing():
    generator = random.Random(1)
    pieces = [
        *"{}[]()\"'#\\:|&*,.@=!?\n",
        '"""',
        "\\(",
        "...",
        "if ",
        "let ",
        "=~",
        "error",
        "#Parameters",
        "1e999",
    ]
    deep = ["[" * 280 + "]" * 280, "{" * 5000, "a: " * 5000, '"\\(' * 5000, '=~"("', '"\\ud800" | int']
    texts = [contract(f"a: *{text} | [...]") for text in deep]
    for _ in range(1000):
        text = contract(generator.choice(list(FORMS.values()))[0])
        for _ in range(generator.randint(1, 4)):
            at = generator.randrange(len(text))
            text = text[:at] + generator.choice(["", *pieces]) + text[at + generator.choice([0, 1, 5]) :]
        texts.append(text)
    for text in texts:
        outline = Outline({f"{FOLDER}/schema.cue": text.encode()}, FOLDER)
        assert all(isinstance(outline.description_at((name,)), str) for name, _ in outline.walk())
        json.dumps(schema_of(outline.parameters), allow_nan=False, ensure_ascii=False).encode()


def test_shapes_that_multiply_are_cut_short():
    shapes = "".join(f"#S{level}: {{a: #S{level + 1}, b: #S{level + 1}}}\n" for level in range(60))
    outline = outline_of(contract(f"{shapes}#S0"))
    assert len(outline.walk()) == MAX_SIZE
    assert list(schema_of(outline.parameters)["properties"]) == ["a", "b"]


def test_commands_understand_a_field_in_shorthand(lab):
    add_type(lab, "loader", "{}", "// Where the data is.\ndata: bucket!: string", "lifecycle: data")
    lab.component("team", "missing", "type: loader")
    lab.component("team", "misspelt", "type: loader\ndata: {bucket: a, buckt: b}")
    missing, misspelt = lab.check().findings
    assert "data.bucket" in missing["message"]
    assert missing["help"] == "Where the data is."
    assert (misspelt["rule"], misspelt["help"]) == ("unknown-field", "did you mean bucket?")
    assert "data.bucket: text; required\n      Where the data is." in lab.run("explain", "loader.data").out
    assert lab.run("schemas", "editor").code == 0
    assert list(json.loads(lab.read(SCHEMA_FILE))["definitions"]["data"]["properties"]) == ["bucket"]
