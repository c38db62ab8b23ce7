"""Evaluates the catalogue's templates and patches, in batches.

The library cannot be interrupted, so it runs in a fork, which can be killed.
"""

import json
import posixpath
import re
from bisect import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import orjson
import rjsonnet

from gpuplane.engines.limits import OverrunError, memory_limit, resident_memory
from gpuplane.engines.parallel import in_pieces
from gpuplane.engines.processes import in_forks
from gpuplane.model.findings import listing
from gpuplane.model.values import Json

_PROCESS = "the Jsonnet process"

_BATCH = 128
_BATCH_BYTES = 2**18
"""The most text in a batch's calls. All that a batch makes is kept until its end."""
_MOST_OUTPUT_MIB = 32
"""The most that one call may render. The process that reads the output has no limit on its memory."""
_GARBAGE_MIB = 256
"""The garbage at which Jsonnet starts to collect. That takes longer than evaluating, so it is put off."""
_PROGRAM = """
local programs = {%s};
local shared = std.parseJson(std.extVar('shared'));
local present(objects) = { [role]: objects[role] for role in std.objectFields(objects) if objects[role] != null };
local render(call) =
  local ctx = call.ctx + shared;
  local returned = programs[call.template](call.params, ctx);
  local rendered = present(returned);
  local warnings = if std.objectHasAll(returned, 'warnings') then returned.warnings else [];
  local patch(objects, step) = present(programs[step.patch](step.params, ctx { permits: step.permits }, objects));
  if call.patches == [] then [warnings, rendered] else [warnings, rendered, std.foldl(patch, call.patches, rendered)];
[render(call) for call in std.parseJson(std.extVar('calls'))]
"""
_FRAME = re.compile(r"((?:components|traits)/[^\s:]+):(\d+)")


@dataclass(frozen=True)
class Rendered:
    """What a call rendered, as objects by role."""

    before_traits: Json
    objects: Json
    warnings: Sequence[str] = ()
    """The template's hidden field `warnings`."""


@dataclass(frozen=True)
class Failure:
    message: str
    place: str
    """The file and line in the catalogue, where known."""
    deliberate: bool
    """Whether `error` or `assert` raised it, so that it is addressed to the component's author."""

    def split(self) -> list["Failure"]:
        """Returns each error by itself. Jsonnet stops at its first, so a template raises several as one list."""
        with suppress(orjson.JSONDecodeError):
            if self.deliberate and self.message.startswith('["'):
                return [replace(self, message=str(message)) for message in orjson.loads(self.message)]
        return [self]


_Call = tuple[Json, str]
"""A call, and its text as JSON."""
_Attempt = Callable[[Sequence[_Call]], str | Failure]
"""Evaluates some calls together."""


def render(
    files: Mapping[str, bytes],
    calls: Sequence[Json],
    shared: Json,
    evaluate: Callable[..., str] = rjsonnet.evaluate_snippet,
) -> list[Rendered | Failure]:
    """Returns the result of each call.

    A call has `template`, `params`, `ctx` and `patches`. Each patch has `patch`, `params` and `permits`.
    """

    def resolve(folder: str, name: str) -> tuple[str, Any]:
        path = posixpath.normpath(posixpath.join("/", folder, name)).lstrip("/")
        if path not in files:
            raise RuntimeError(f"{name} is not a file under components/ or traits/")
        return f"/{path}", files[path].decode("utf-8-sig", "replace")

    crowded = resident_memory() + min(_GARBAGE_MIB, memory_limit() // 4)

    def attempt(batch: Sequence[_Call]) -> str | Failure:
        paths = sorted({path for call, _ in batch for path in _files_of(call)})
        imports = ",".join(f"{_text(path)}: import {_text('/' + path)}" for path in paths)
        variables = {"calls": f"[{','.join(text for _, text in batch)}]", "shared": _text(shared)}
        try:
            program, collect = _PROGRAM % imports, resident_memory() > crowded
            output = evaluate("batch", program, ext_vars=variables, import_callback=resolve, gc=collect)
        except RuntimeError as error:
            return _failure(str(error))
        return _too_large(len(output)) if len(output) > _MOST_OUTPUT_MIB << 20 else output

    results: list[Rendered | Failure] = []
    for piece in in_pieces(lambda piece: _within_limits(piece, attempt), calls) if calls else ():
        for output in piece:
            if isinstance(output, Failure):
                results.append(output)
            else:
                results += (Rendered(stages[1], stages[-1], stages[0]) for stages in orjson.loads(output))
    return results


def _within_limits(calls: Sequence[Json], attempt: _Attempt) -> list[str | Failure]:
    """Evaluates the calls in a fork, and returns the output of each batch. The limits hold for each batch."""
    outputs, finished = [], 0
    try:
        with in_forks(_PROCESS, [lambda: _batches(calls, attempt)], limited=True) as batches:
            for count, output in batches:
                outputs.append(output)
                finished += count
    except OverrunError as overrun:
        raise _with_culprit(overrun, calls[finished : finished + _BATCH], attempt) from None
    return outputs


def _batches(calls: Sequence[Json], attempt: _Attempt) -> Iterator[tuple[int, str | Failure]]:
    """Yields the size and the output of each batch.

    Jsonnet stops at its first error, so batches shrink until the call that fails is alone, and then grow.
    """
    start, size, written = 0, _BATCH, [(call, _text(call)) for call in calls]
    ends = list(accumulate(len(text) for _, text in written))
    while start < len(calls):
        batch = written[start : min(start + size, bisect(ends, ends[start] + _BATCH_BYTES))]
        output = attempt(batch)
        if isinstance(output, Failure) and len(batch) > 1:
            size = len(batch) // 2
        else:
            yield len(batch), output
            start += len(batch)
            size = 1 if isinstance(output, Failure) else min(2 * size, _BATCH)


def _with_culprit(overrun: OverrunError, calls: Sequence[Json], attempt: _Attempt) -> OverrunError:
    """Names the file and the component that pass a limit. Each call is tried alone, with one more patch at a time."""
    steps = [call | {"patches": call["patches"][:n]} for call in calls for n in range(len(_files_of(call)))]
    passed = 0
    try:
        with in_forks(_PROCESS, [lambda: (attempt([(s, _text(s))]) for s in steps)], limited=True) as outputs:
            for _ in outputs:
                passed += 1
    except OverrunError:
        step = steps[min(passed, len(steps) - 1)]
        tenant, component = step["ctx"]["tenant"], step["ctx"]["component"]
        named = OverrunError(f"{_files_of(step)[-1]}, rendering {tenant}/{component},", overrun.excess)
        named.subject = tenant, component
        return named
    return OverrunError(listing(sorted({path for call in calls for path in _files_of(call)})), overrun.excess)


def _files_of(call: Json) -> list[str]:
    return [call["template"], *(step["patch"] for step in call["patches"])]


def _text(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        # It takes no integer beyond 64 bits, as in an absurd budget that admission has yet to refuse.
        return json.dumps(value)


def _too_large(size: int) -> Failure:
    message = f"this renders {size >> 20:,} MiB of objects, and the limit is {_MOST_OUTPUT_MIB} MiB"
    return Failure(f"type: {message}; use fewer containers, variables or objects", "", deliberate=True)


def _failure(text: str) -> Failure:
    first = text.strip().partition("\n")[0]
    message = re.sub("^(runtime error|assert failed): ", "", first)
    frame = _FRAME.search(text)
    return Failure(message, f"{frame[1]}:{frame[2]}" if frame else "", message != first)
