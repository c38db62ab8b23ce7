"""Evaluating the catalogue's templates and patches, in batches.

The library cannot be interrupted, so it runs in a fork, which can be killed.
"""

import json
import os
import posixpath
import re
from bisect import bisect
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, TypeVar

import orjson
import rjsonnet

from gpuplane.engines.forks import forked
from gpuplane.engines.limits import OverrunError, memory_limit, usage, watched
from gpuplane.engines.pieces import in_pieces
from gpuplane.model.errors import OutsideError
from gpuplane.model.findings import listing
from gpuplane.model.values import Json

T = TypeVar("T")

_BATCH = 128
_BATCH_BYTES = 2**18
"""Of its calls. All that a batch makes is kept until its end."""
_GARBAGE_MIB = 256
"""Collecting it takes longer than evaluating, and the fork usually ends before there is this much."""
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


_Attempt = Callable[[Sequence[Json]], str | Failure]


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

    crowded = _resident() + min(_GARBAGE_MIB, memory_limit() // 4)

    def attempt(batch: Sequence[Json]) -> str | Failure:
        paths = sorted({path for call in batch for path in _files_of(call)})
        imports = ",".join(f"{_text(path)}: import {_text('/' + path)}" for path in paths)
        variables = {"calls": _text(batch), "shared": _text(shared)}
        try:
            program, collect = _PROGRAM % imports, _resident() > crowded
            return evaluate("batch", program, ext_vars=variables, import_callback=resolve, gc=collect)
        except RuntimeError as error:
            return _failure(str(error))

    pieces = in_pieces(lambda piece: _rendered(piece, attempt), calls) if calls else []
    return [result for piece in pieces for result in piece]


def _rendered(calls: Sequence[Json], attempt: _Attempt) -> list[Rendered | Failure]:
    results: list[Rendered | Failure] = []
    try:
        with closing(_within_limits(lambda: _outputs(calls, attempt))) as outputs:
            for output in outputs:
                if isinstance(output, Failure):
                    results.append(output)
                else:
                    results += (Rendered(stages[0], stages[-1]) for stages in orjson.loads(output))
    except OverrunError as overrun:
        raise OverrunError(_culprit(calls[len(results) :][:_BATCH], attempt), overrun.excess) from None
    return results


def _outputs(calls: Sequence[Json], attempt: _Attempt) -> Iterator[str | Failure]:
    """Jsonnet stops at its first error, so batches shrink until the call that fails is alone, and then grow."""
    start, size = 0, _BATCH
    ends = list(accumulate(len(_text(call)) for call in calls))
    while start < len(calls):
        fitting = bisect(ends, ends[start] + _BATCH_BYTES)
        batch = calls[start : min(start + size, fitting)]
        output = attempt(batch)
        if isinstance(output, Failure) and len(batch) > 1:
            size = len(batch) // 2
        else:
            yield output
            start += len(batch)
            size = 1 if isinstance(output, Failure) else min(2 * size, _BATCH)


def _within_limits(work: Callable[[], Iterator[T]]) -> Generator[T, None, None]:
    """The time limit holds for each thing that the work yields."""
    shared = _resident()
    with forked("the Jsonnet process", work, keep_files=False) as fork, watched(fork.pid, shared) as watch:
        try:
            for each in iter(fork.receive, None):
                watch.renew()
                yield each
        except OutsideError:
            if watch.excess:
                raise OverrunError("Jsonnet", watch.excess) from None
            raise


def _resident() -> int:
    """In MiB, or 0 where that is not known."""
    return (usage(os.getpid()) or (0, 0))[1]


def _culprit(calls: Sequence[Json], attempt: _Attempt) -> str:
    """Each call is tried alone: first its template, and then with one more patch at a time."""
    steps = [call | {"patches": call["patches"][:n]} for call in calls for n in range(len(_files_of(call)))]
    passed = 0
    try:
        for _ in _within_limits(lambda: (attempt([step]) for step in steps)):
            passed += 1
    except OverrunError:
        step = steps[min(passed, len(steps) - 1)]
        return f"{_files_of(step)[-1]}, rendering {step['ctx']['tenant']}/{step['ctx']['component']},"
    return listing(sorted({path for call in calls for path in _files_of(call)}))


def _files_of(call: Json) -> list[str]:
    return [call["template"], *(step["patch"] for step in call["patches"])]


def _text(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        # It takes no integer beyond 64 bits, as in an absurd budget that admission has yet to refuse.
        return json.dumps(value)


def _failure(text: str) -> Failure:
    first = text.strip().partition("\n")[0]
    message = re.sub("^(runtime error|assert failed): ", "", first)
    frame = _FRAME.search(text)
    return Failure(message, f"{frame[1]}:{frame[2]}" if frame else "", message != first)
