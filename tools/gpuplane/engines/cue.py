"""Checks values against the catalogue's contracts, in batches, with the `cue` program."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from gpuplane.engines.limits import OverrunError
from gpuplane.engines.parallel import in_pieces
from gpuplane.engines.programs import engine
from gpuplane.engines.scratch import run_engine
from gpuplane.model.errors import OutsideError
from gpuplane.model.findings import KeyPath, Span, listing
from gpuplane.model.values import Json, Plain

MODULE = "gpuplane.dev/catalogue"
_LIBRARY = "components/_lib/"
_NO_CHECKS = "no_checks.cue"
_HEAP_PER_INPUT_BYTE = 512
_MOST_DIAGNOSED = 500
"""The most requests in one run. The time that cue takes to gather errors grows faster than their number."""
_ERROR = re.compile(r'v(\d+)((?:\.(?:"(?:[^"\\]|\\.)*"|[^.:"]+))*): (.*?):?')
_STEP = re.compile(r'\.("(?:[^"\\]|\\.)*"|[^."]+)')
_POSITION = re.compile(r"\./((?:components|traits|lib)/\S+\.cue):(\d+):(\d+)")

Request = tuple[str, Json]
"""The folder of a type or trait, and parameters for it."""
_Key = tuple[str, str]
"""A request whose parameters are written as CUE."""


@dataclass(frozen=True)
class BrokenSchema:
    file: str
    span: Span
    message: str


def literal(value: Any) -> str:
    """Writes a value as CUE. An unquoted scalar is offered both typed and as text,
    and the contract takes the one that it allows."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{literal(key)}:{literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(literal, value)) + "]"
    text = orjson.dumps(value).decode().replace("\ufeff", "\\ufeff")
    return f"*{orjson.dumps(value.typed).decode()}|{text}" if isinstance(value, Plain) else text


class Contracts:
    """The contracts of a catalogue, laid out as one CUE module."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._module = {
            "lib/" + path.removeprefix(_LIBRARY) if path.startswith(_LIBRARY) else path: content
            for path, content in files.items()
            if path.endswith(".cue")
        }
        for path in [path for path in self._module if path.endswith("/schema.cue")]:
            self._module[path.removesuffix("schema.cue") + _NO_CHECKS] = b"package schema\n#Checks: {...}\n"
        self._module["cue.mod/module.cue"] = f'module: "{MODULE}"\nlanguage: version: "v0.16.0"\n'.encode()
        self.broken: dict[str, BrokenSchema] = {}
        """The contracts that do not compile, by folder. Requests to these count as not met."""

    def complete(self, requests: Sequence[Request]) -> list[Json | None]:
        """Returns each request's parameters with their defaults, or None where they do not meet the contract.

        One bad value would suppress the whole export, so each is made the default of a choice with null.
        """
        keys = [(folder, literal(value)) for folder, value in requests]
        distinct = [key for key in dict.fromkeys(keys) if key[0] not in self.broken]
        if not distinct:
            return [None] * len(keys)
        exports = in_pieces(lambda piece: self._export(piece, _completing), distinct)
        if errors := "".join(errors for _, errors in exports):
            self._find_broken(list(dict.fromkeys(folder for folder, _ in distinct)), errors)
            return self.complete(requests)
        try:
            texts = (text for output, _ in exports for text in orjson.loads(output))
            results = dict(zip(distinct, texts, strict=True))
            return [orjson.loads(text) if (text := results.get(key)) else None for key in keys]
        except (TypeError, ValueError):
            raise OutsideError(f"{engine('cue')} gave no result. Remove or reinstall it.") from None

    def errors(self, requests: Sequence[Request]) -> list[list[tuple[KeyPath, str]]]:
        """Returns CUE's own messages for each request. A conflict in one can hide missing fields in others."""
        keys = [(folder, literal(value)) for folder, value in requests]
        found: dict[_Key, list[tuple[KeyPath, str]]] = {key: [] for key in keys}
        distinct = list(found)
        for start in range(0, len(distinct), _MOST_DIAGNOSED):
            batch = distinct[start : start + _MOST_DIAGNOSED]
            for line in self._export(batch, _diagnosing, "--all-errors")[1].split("\n"):
                if match := _ERROR.fullmatch(line):
                    key = batch[int(match[1])]
                    if match[3] == "undefined field: #Parameters":
                        reason = "it must define #Parameters, in package schema"
                        self.broken[key[0]] = BrokenSchema(f"{key[0]}/schema.cue", Span(), reason)
                    found[key].append((tuple(map(_step, _STEP.findall(match[2]))), match[3]))
        return [found[key] for key in keys]

    def _export(
        self, keys: Sequence[_Key], source: Callable[[Sequence[_Key]], str], *options: str
    ) -> tuple[bytes, str]:
        try:
            return self._run(source(keys), "export", *options)
        except OverrunError as overrun:
            folders = sorted({folder for folder, _ in keys})
            # The contract that passes a limit when it is tried alone raises an error of its own.
            for folder in folders if len(folders) > 1 else ():
                self._export([key for key in keys if key[0] == folder], source, *options)
            raise OverrunError(
                listing(f"{folder}/schema.cue" for folder in folders), overrun.excess
            ) from None

    def _find_broken(self, folders: Sequence[str], batch_errors: str) -> None:
        before = len(self.broken)
        for folder in folders:
            header, names = _header([folder])
            if errors := self._run(f"{header}#v: {names[folder]}\n", "vet", "-c=false")[1]:
                self.broken[folder] = _broken(folder, errors)
        if len(self.broken) == before:
            raise OutsideError(f"cue failed: {batch_errors[:500]}")

    def _run(self, source: str, *arguments: str) -> tuple[bytes, str]:
        """Runs cue on one more file in the module. Returns its output, and its errors if it failed."""
        files, heap = {**self._module, "batch.cue": source.encode()}, len(source) * _HEAP_PER_INPUT_BYTE
        # Contracts may import nothing from outside the repository, so the cache stays empty.
        env = {"CUE_REGISTRY": "none", "CUE_CACHE_DIR": ".cache"}
        result = run_engine("cue", [*arguments, "batch.cue"], files, heap_bytes=heap, env=env)
        failure = result.stderr.decode("utf-8", "replace") or f"exit status {result.returncode}"
        return result.stdout, failure if result.returncode else ""


def _completing(keys: Sequence[_Key]) -> str:
    header, names = _header([folder for folder, _ in keys])
    items = "".join(f"*json.Marshal({names[folder]} & {text}) | null,\n" for folder, text in keys)
    return f'import "encoding/json"\n{header}[\n{items}]'


def _diagnosing(keys: Sequence[_Key]) -> str:
    header, names = _header([folder for folder, _ in keys])
    return header + "".join(f"v{i}: {names[folder]} & {text}\n" for i, (folder, text) in enumerate(keys))


def _broken(folder: str, errors: str) -> BrokenSchema:
    """Finds the place of a contract's error. For a failed import, that is in the imported file."""
    *way, message = errors.partition("\n")[0].rstrip(":").split("import failed: ")
    positions = [found for found in _POSITION.findall(errors) if not found[0].endswith(_NO_CHECKS)]
    if not positions:
        return BrokenSchema(f"{folder}/schema.cue", Span(), message)
    file, line, column = positions[-1 if way else 0]
    return BrokenSchema(re.sub("^lib/", _LIBRARY, file), Span(int(line), int(column)), message)


def _header(folders: Sequence[str]) -> tuple[str, dict[str, str]]:
    numbered = list(enumerate(dict.fromkeys(folders)))
    imports = "".join(f"import c{i} {json.dumps(f'{MODULE}/{folder}:schema')}\n" for i, folder in numbered)
    definitions = "".join(f"let C{i} = c{i}.#Parameters & c{i}.#Checks\n" for i, _ in numbered)
    return imports + definitions, {folder: f"C{i}" for i, folder in numbered}


def _step(text: str) -> str | int:
    if text.startswith('"'):
        try:
            return str(json.loads(text))
        except ValueError:
            return text[1:-1]
    return int(text) if text.isdigit() else text
