"""Evaluating the catalogue's templates and patches, in process and in batches."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import orjson
import rjsonnet

from gpuplane.model.values import Json

_BATCH = 32
"""Larger batches are slower, since all that a batch makes is kept until its end."""
_PROGRAM = """
local programs = {%s};
local shared = std.parseJson(std.extVar('shared'));
local present(objects) = { [role]: objects[role] for role in std.objectFields(objects) if objects[role] != null };
local render(call) =
  local ctx = call.ctx + shared;
  local rendered = present(programs[call.template](call.params, ctx));
  local patch(objects, step) = present(programs[step.patch](step.params, ctx { permits: step.permits }, objects));
  if call.patches == [] then [rendered] else [rendered, std.foldl(patch, call.patches, rendered)];
[render(call) for call in std.parseJson(std.extVar('calls'))]
"""
_FRAME = re.compile(r"((?:components|traits)/[^\s:]+):(\d+)")


@dataclass(frozen=True)
class Rendered:
    """Objects by role."""

    before_traits: Json
    objects: Json


@dataclass(frozen=True)
class Failure:
    message: str
    place: str
    """The file and line in the catalogue, where known."""
    deliberate: bool
    """Raised by `error` or `assert`, and so addressed to the component's author."""

    def split(self) -> list["Failure"]:
        """Jsonnet stops at its first error, so a template raises several as one list."""
        with suppress(orjson.JSONDecodeError):
            if self.deliberate and self.message.startswith('["'):
                return [replace(self, message=str(each)) for each in orjson.loads(self.message)]
        return [self]


def render(
    files: Mapping[str, bytes],
    calls: Sequence[Json],
    shared: Json,
    evaluate: Callable[..., str] = rjsonnet.evaluate_snippet,
) -> list[Rendered | Failure]:
    """A call has `template`, `params`, `ctx` and `patches`; each patch has `patch`, `params` and `permits`."""

    def resolve(folder: str, name: str) -> tuple[str, Any]:
        path = posixpath.normpath(posixpath.join("/", folder, name)).lstrip("/")
        if path not in files:
            raise RuntimeError(f"{name} is not a file under components/ or traits/")
        return f"/{path}", files[path].decode("utf-8-sig", "replace")

    def attempt(batch: Sequence[Json]) -> list[Rendered | Failure]:
        paths = {call["template"] for call in batch} | {
            step["patch"] for call in batch for step in call["patches"]
        }
        imports = ",".join(f"{_text(path)}: import {_text('/' + path)}" for path in sorted(paths))
        variables = {"calls": _text(batch), "shared": _text(shared)}
        try:
            output = evaluate("batch", _PROGRAM % imports, ext_vars=variables, import_callback=resolve)
        except RuntimeError as error:
            # Jsonnet stops at its first error, and one bad component must not hide the others.
            half = len(batch) // 2
            return attempt(batch[:half]) + attempt(batch[half:]) if half else [_failure(str(error))]
        return [Rendered(stages[0], stages[-1]) for stages in orjson.loads(output)]

    return [
        result for start in range(0, len(calls), _BATCH) for result in attempt(calls[start : start + _BATCH])
    ]


def _text(value: Any) -> str:
    return orjson.dumps(value).decode()


def _failure(text: str) -> Failure:
    first = text.strip().partition("\n")[0]
    message = re.sub("^(runtime error|assert failed): ", "", first)
    frame = _FRAME.search(text)
    return Failure(message, f"{frame[1]}:{frame[2]}" if frame else "", message != first)
