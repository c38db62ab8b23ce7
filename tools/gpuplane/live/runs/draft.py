"""Makes the Component that `run` submits or saves, from flags, a published Component, an earlier run or a file."""

import codecs
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from gpuplane.authoring.assignments import read_assignment
from gpuplane.authoring.edit import component_document
from gpuplane.engines.cue_outline import Outline
from gpuplane.load.components import load_text
from gpuplane.load.documents import Reader
from gpuplane.load.overlay import OverlayTree
from gpuplane.load.positions import located
from gpuplane.model import rules
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.components import Component
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import Finding, KeyPath, listing
from gpuplane.model.values import Json

COMMAND_LINE = "(this command)"
"""The file that findings name for a Component which no file has."""
DEFAULT_TYPE = "training-job"
_LONGEST_NAME = 30
_NOT_UTF_8 = re.compile("[\udc80-\udcff]")
"""What Python makes of the bytes of an argument that it cannot decode."""


@dataclass
class Text:
    """The source of a Component."""

    file: str
    content: bytes

    def __post_init__(self) -> None:
        # A run keeps its source as text. PowerShell writes UTF-16. If that is damaged, the YAML reader says so.
        if self.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            with suppress(UnicodeError):
                self.content = self.content.decode("utf-16").encode()

    @property
    def tree(self) -> OverlayTree:
        return OverlayTree(None, {self.file: self.content})


class DraftError(RefusalError):
    """The gate refuses a run. The findings say why."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__("the gate refuses this run")
        self.findings = findings


@dataclass(frozen=True)
class Changes:
    """What the command line sets."""

    name: str | None = None
    fields: Json = field(default_factory=dict)
    assignments: Sequence[str] = ()
    command: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.name or self.fields or self.assignments or self.command)


def declared_in(text: Text) -> tuple[str | None, list[str]]:
    """Returns the tenant that a file names, by `metadata.project` or by its folder, and its environments."""
    reader = Reader(text.tree)
    documents = list(reader.documents(text.file, ("Component",)))
    _refuse_unreadable(text, reader.findings, [document.name for document in documents])
    project, env = documents[0].metadata.get("project"), documents[0].spec["env"]
    folders = PurePosixPath(text.file).parent.parts
    in_folder = next((name for above, name in pairwise(folders) if above == "tenants"), None)
    return project or in_folder, env if isinstance(env, list) else [env]


def read_component(text: Text, tenant: str, env: str) -> Component:
    """Returns the one Component of a file, with its values for an environment."""
    components, findings = load_text(text.tree, text.file, tenant, env)
    if any(finding.rule == rules.WRONG_PLACE for finding in findings):
        raise UsageError(f"{text.file} has another tenant than {tenant} in metadata.project")
    _refuse_unreadable(text, findings, [component.name for component in components])
    return components[0]


def _refuse_unreadable(text: Text, findings: Sequence[Finding], names: Sequence[str]) -> None:
    """Raises unless reading a file gave exactly one Component, and no finding."""
    if any(finding.rule == rules.EMPTY_FILE for finding in findings):
        # That finding's help is about ending a published component.
        raise UsageError(f"{text.file} is empty, or has only comments")
    if findings:
        raise DraftError(located(text.tree, findings))
    if len(names) != 1:
        raise UsageError(f"{text.file} must have exactly one Component, and has: {listing(names)}")


def drafted(template: Component | None, changes: Changes, env: str, catalogue: Catalogue) -> Text:
    """Returns the source of a template with these changes, or without a template, of a new run."""
    for word in (*changes.command, *map(str, changes.fields.values()), *changes.assignments):
        if _NOT_UTF_8.search(word):
            shown = os.fsencode(word).decode(errors="backslashreplace")
            raise UsageError(f"{shown} is not text in UTF-8, which is all that Kubernetes can store")
    edits: list[tuple[KeyPath, Any]] = [((key,), value) for key, value in changes.fields.items()]
    edits += map(read_assignment, changes.assignments)
    if template:
        traits = [{name: own} if own else name for name, own in template.traits.items()]
        spec = {"type": template.type, "env": env, **template.parameters} | (
            {"traits": traits} if traits else {}
        )
    else:
        spec = _new_spec(str(dict(edits).get(("type",), DEFAULT_TYPE)), env, catalogue)
    if changes.command:
        spec.pop("args", None)
        maps: list[Mapping[Any, Any]] = [
            spec,
            *({path[0]: {path[1]: None} if path[1:] else value} for path, value in edits),
        ]
        known = {name for some in maps for key in ("envVars", "grid") for name in _keys(some.get(key))}
        edits.append((("command",), [_as_text(word, known) for word in changes.command]))
    if any(path[0] in ("env", "perEnv", "stopped") for path, _ in edits):
        raise UsageError(
            "a submitted run has no env, perEnv or stopped to set. Choose its environment with --env."
        )
    name = changes.name or (
        template.name if template else _name_for(changes.command, dict(edits).get(("image",)))
    )
    return Text(COMMAND_LINE, component_document(name, spec, edits))


def _new_spec(type_name: str, env: str, catalogue: Catalogue) -> Json:
    """An experiment that fails is fixed and run again, so it gets no retries to wait for."""
    kind = catalogue.types.get(type_name)
    known = Outline(catalogue.files, kind.folder).names_at(()) if kind else ()
    defaults = {key: value for key, value in {"gpus": 1, "retries": 0}.items() if key in known}
    return {"type": type_name, "env": env, **defaults}


def _keys(value: object) -> list[str]:
    return list(value) if isinstance(value, dict) else []


def _as_text(word: str, variables: set[str]) -> str:
    """Escapes what Kubernetes would change in a command. Only $(NAME) of the run's own variables still expands."""
    if "$$" not in word and "$(" not in word:
        return word
    return re.sub(
        r"\$(\([^()$]*\))?", lambda m: m[0] if (m[1] or "")[1:-1] in variables else f"${m[0]}", word
    )


def _name_for(command: Sequence[str], image: object) -> str:
    """Returns a name after the command's script, or else after the image."""
    scripts = (PurePosixPath(word).stem for word in command if re.fullmatch(r"[^-\s]\S*\.(py|sh|R|jl)", word))
    text = next(scripts, None) or re.split("[:@]", str(image or "").rpartition("/")[2])[0]
    name = re.sub("[^a-z0-9]+", "-", text.lower()).lstrip("-0123456789")[:_LONGEST_NAME].rstrip("-")
    return name or "run"
