"""Parses CUE into a tree, following the lexical rules and the grammar in the CUE specification.

Only the tokenizer sees the layout. Nothing is evaluated, and invalid CUE raises nothing: the `cue` program reports it.
"""

import json
import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise, takewhile

_TOKEN = re.compile(
    r"(?P<gap>(?:\s|//.*)*+)"
    r"""(?P<token>#*(?P<quote>"{3}|'{3}|["'])|\d[\w.]*|_\|_|[@\w$#]+|\.{3}|[=!]~|[<>=!]=|&&|\|\||.|\Z)"""
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_ENDS_VALUE = re.compile(r"""[\w$#"'(\[{?]|\.{3}""")
"""Matches the tokens that a value can end with. A line end after one of them is a comma."""

Scope = ChainMap[str, list["Node"]]
"""The values that are declared for each name, innermost struct first. The last map is the shared library's."""


class _Token(str):
    """A token's text. A pair of brackets is one token, whose text is the opening bracket."""

    inner: Sequence["_Token"] = ()
    """The tokens between the brackets."""
    comment = ""
    """The comment lines directly above it."""


@dataclass(frozen=True, eq=False)
class Node:
    """An expression or a declaration. A struct is the `&` of its declarations, as it is in CUE.

    The kinds, with what each has in `parts` and in `text`:

    - `&`: the operands.
    - `|`: the alternatives, and the text of the default.
    - `field`: the value, and the field's name.
    - `pattern`, for `[KEY]: VALUE` and for a computed label: the key and the value.
    - `if`, for any comprehension: its bodies.
    - `list`: the items, and the text of the whole list.
    - `rest`, for `...TYPE` in a list: the type.
    - `{}` and `...`: nothing.
    - `error`, and operators such as `>=` and `=~`: the text of the operand.
    - `other`: the text of a literal, a type, a name that `scope` declares, or something to evaluate such as `a + b`.
    """

    kind: str
    parts: Sequence["Node"] = ()
    text: str = ""
    marker: str = ""
    """A field's `!` or `?`."""
    comment: str = ""
    scope: Scope | None = None


def read_package(files: Mapping[str, bytes], folder: str, scope: Scope) -> Scope:
    """Parses a folder's CUE files, adds their top-level names to the scope, and returns it."""
    for path in sorted(files):
        if path.endswith(".cue") and path.rpartition("/")[0] == folder:
            with suppress(RecursionError):
                text = files[path].decode("utf-8-sig", "replace").replace("\r", "")
                for tokens in _split(_tokenize(f"\n{text}", 0)[0], ","):
                    _declaration(tokens, scope)
    return scope


def terms(nodes: Sequence[Node], *also: str) -> list[Node]:
    """Lists what the nodes are made of, in order, looking through `&`, references and the kinds in `also`."""
    found, seen, waiting = [], set(), list(reversed(nodes))
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            if node.scope and node.text in node.scope:
                waiting += reversed(node.scope[node.text])
            elif node.kind in ("&", "rest", *also):
                waiting += reversed(node.parts)
            else:
                found.append(node)
    return found


def _struct(tokens: Sequence[_Token], outer: Scope) -> Node:
    """Parses declarations. It also parses a field's value, because `a: X` means the same as `a: {X}`."""
    scope = outer.new_child()
    parts = [part for declaration in _split(tokens, ",") if (part := _declaration(declaration, scope))]
    # What a struct embeds comes before its own fields, which refine it.
    return Node("&", sorted(parts, key=lambda part: part.kind in ("field", "if"))) if parts else Node("{}")


def _declaration(tokens: Sequence[_Token], scope: Scope) -> Node | None:
    """Parses one declaration. Definitions, hidden fields and `let` are not data, so they only add a name."""
    match tokens:
        case ["let", name, "=", *value]:
            scope[name] = [_expression(value, scope)]
        case [alias, "=", first, *rest]:
            first.comment = alias.comment
            return _declaration([first, *rest], scope)
        case [label, ":", *value] | [label, "?" | "!", ":", *value]:
            if ":" in value and value[0] != "[" and not value[0].comment:
                # As in CUE's own exports, the comment above `a: b: X` is about b.
                value[0].comment, label.comment = label.comment, ""
            node = _struct(value, scope)
            if label in ("[", "(") or "\\(" in label:
                return Node("pattern", [_struct(label.inner, scope) if label == "[" else Node("other"), node])
            if label[0] not in "#_":
                return Node("field", [node], label.strip('"'), tokens[1].strip(":"), label.comment)
            scope.maps[0].setdefault(label, []).append(node)
        case ["for" | "if" | "try", _, *_]:
            return Node("if", [_struct(body.inner, scope) for body in _bodies(tokens)])
        case _:
            return _expression(tokens, scope)
    return None


def _expression(tokens: Sequence[_Token], scope: Scope) -> Node:
    """Parses an expression. `|` binds most loosely and `&` next, and no other binary operator is looked into."""
    if len(options := _split(tokens, "|")) > 1:
        default = next((_text(option[1:]) for option in options if option[0] == "*"), "")
        return Node("|", [_expression(option, scope) for option in options], default)
    if len(operands := _split(tokens, "&")) > 1:
        return Node("&", [_expression(operand, scope) for operand in operands])
    match tokens[1:] if tokens[:1] == ["*"] else tokens:
        case ["{" | "(" as group] | ["close", "(" as group]:
            return _struct(group.inner, scope)
        case ["[" as group]:
            items = [_expression(item, scope) for item in _split(group.inner, ",")]
            return Node("list", items, _text([group]))
        case ["...", *rest]:
            return Node("rest", [_expression(rest, scope)]) if rest else Node("...")
        case ["error" | "<" | "<=" | ">" | ">=" | "=~" | "!~" as operator, *operand]:
            return Node(operator, text=_text(operand[0].inner if operand == ["("] else operand))
        case [package, ".", name] if package[0].isalpha() and name[0] == "#":
            return Node("other", text=name, scope=ChainMap(scope.maps[-1]))
        case other:
            return Node("other", text=_text(other), scope=scope)


def _split(tokens: Sequence[_Token], separator: str) -> list[list[_Token]]:
    """Splits at a separator, except among the clauses of a comprehension, which go on until its body."""
    parts: list[list[_Token]] = [[]]
    for token in tokens:
        if token != separator:
            parts[-1].append(token)
        elif parts[-1][:1] not in (["for"], ["if"]) or ":" in parts[-1][:3] or _bodies(parts[-1][-2:]):
            parts.append([])
    return [part for part in parts if part]


def _bodies(tokens: Sequence[_Token]) -> list[_Token]:
    """Returns the structs that follow a complete clause of a comprehension, and so are not part of one."""
    return [body for end, body in pairwise(tokens) if body == "{" and end != "in" and _ENDS_VALUE.match(end)]


def _text(tokens: Sequence[_Token]) -> str:
    """Writes tokens on one line, with a space after each comma and colon."""
    words = (token + _text(token.inner) + _CLOSING.get(token, "") for token in tokens)
    return "".join(f"{word} " if word in (",", ":") else word for word in words).removesuffix(", ")


def _tokenize(text: str, position: int) -> tuple[list[_Token], int]:
    """Returns the tokens up to the first unmatched closing bracket or the text's end, and the position after that.

    Attributes are dropped, and the commas that line ends stand for are inserted.
    """
    tokens: list[_Token] = []
    while (match := next(_TOKEN.finditer(text, position)))["token"] not in ("", *_CLOSING.values()):
        token, position = _Token(match["token"]), match.end()
        if "\n" in match["gap"] and tokens and _ENDS_VALUE.match(tokens[-1]) and token not in (",", ":"):
            tokens.append(_Token(","))
        if match["quote"]:
            token, position = _string(text, position, token.removesuffix(match["quote"]), match["quote"])
        elif token in _CLOSING:
            token.inner, position = _tokenize(text, position)
        lines_above = takewhile(str.strip, reversed(match["gap"].split("\n")[1:-1]))
        token.comment = " ".join(line.strip()[2:].strip() for line in reversed(list(lines_above)))
        if tokens and tokens[-1].startswith("@"):
            tokens.pop()  # This token is the body of that attribute.
        else:
            tokens.append(token)
    return tokens, match.end()


def _string(text: str, start: int, hashes: str, quote: str) -> tuple[_Token, int]:
    """Reads a raw, multi-line or plain string after its opening quote, and returns it as a plain one."""
    end, stops = start, re.compile(rf"(?s){quote}{hashes}|\\{hashes}(.)|\Z")
    while (stop := next(stops.finditer(text, end)))[1]:
        end = _tokenize(text, stop.end())[1] if stop[1] == "(" else stop.end()
    body = text[start : stop.start()]
    if len(quote) == 3:  # Every line loses the indentation of the closing quotes.
        body = body.replace("\n" + body.rpartition("\n")[2], "\n")[1:-1]
    special = rf'\\{hashes}(.)|["\\\n\t]'
    body = re.sub(special, lambda found: f"\\{found[1]}" if found[1] else json.dumps(found[0])[1:-1], body)
    return _Token(quote[0] + body + quote[0]), stop.end()
