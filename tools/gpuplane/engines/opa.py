"""Compiles and evaluates Rego with the `opa` program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import orjson

from gpuplane.engines.scratch import run_engine
from gpuplane.model.errors import OutsideError

WITHHELD_BUILTINS = frozenset({"http.send", "net.lookup_ip_addr", "opa.runtime"})
"""Policies run on pull requests, so they get neither the network nor the process's environment."""

_HEAP_PER_INPUT_BYTE = 64


@dataclass(frozen=True, slots=True)
class RegoProblem:
    message: str
    file: str = ""
    line: int = 1
    column: int = 1


class RegoError(Exception):
    """The modules do not compile, or a rule failed."""

    def __init__(self, problems: Sequence[RegoProblem]) -> None:
        super().__init__(problems)
        self.problems = problems


def problems_in(errors: Sequence[Mapping[str, Any]]) -> list[RegoProblem]:
    """Reads the list of errors that both the program and the server give."""
    problems = []
    for error in errors:
        place = error.get("location") or {}
        line, column = place.get("row") or 1, place.get("col") or 1
        problems.append(RegoProblem(error["message"], place.get("file", ""), line, column))
    return problems


def query(modules: Mapping[str, str], expression: str, document: object = None) -> Any:
    """Returns the value of `expression`, with `document` as input. An error in a built-in function is raised."""
    files = {f"modules/{path}": text.encode() for path, text in modules.items()}
    files |= {"capabilities.json": _capabilities(), "input.json": orjson.dumps(document)}
    options = [
        "--strict-builtin-errors",
        "--capabilities=../capabilities.json",
        "--data=.",
        "--input=../input.json",
    ]
    heap = len(files["input.json"]) * _HEAP_PER_INPUT_BYTE
    result = run_engine("opa", ["eval", *options, expression], files, heap_bytes=heap, within="modules")
    try:
        answer = orjson.loads(result.stdout)
        if "errors" in answer:
            raise RegoError(problems_in(answer["errors"]))
        return answer["result"][0]["expressions"][0]["value"]
    except (ValueError, LookupError, TypeError):
        raise OutsideError(f"opa gave no result: {_first_words(result.stderr or result.stdout)}") from None


@cache
def _capabilities() -> bytes:
    """Returns what this OPA offers to policies, less the built-in functions that are withheld."""
    result = run_engine("opa", ["capabilities", "--current"], {})
    try:
        offered = orjson.loads(result.stdout)
        builtins = [builtin for builtin in offered["builtins"] if builtin["name"] not in WITHHELD_BUILTINS]
    except (ValueError, LookupError, TypeError):
        raise OutsideError(f"opa does not list its capabilities: {_first_words(result.stderr)}") from None
    return orjson.dumps({**offered, "builtins": builtins, "allow_net": []})


def _first_words(output: bytes) -> str:
    return output.decode(errors="replace").strip()[:500] or "it printed nothing"
