"""Parses `KEY=VALUE` as it is typed on a command line."""

import re
from typing import Any

from gpuplane.load.yaml_text import YamlError, as_typed, parse
from gpuplane.model.errors import UsageError
from gpuplane.model.findings import KeyPath

_KEY = r'"[^"]+"|[^."=\[\]\s]+'
_STEP = re.compile(rf"\[([0-9]{{1,6}})\]|({_KEY})")
_ASSIGNMENT = re.compile(rf"((?:{_KEY})(?:\.(?:{_KEY})|\[[0-9]{{1,6}}\])*)=(.*)", re.DOTALL)


def read_assignment(text: str) -> tuple[KeyPath, Any]:
    """Returns the path and the value of an assignment.

    A value that starts with a bracket, a brace or a quote is read as YAML. Any other is text, as it was typed.
    """
    if not (match := _ASSIGNMENT.fullmatch(text)):
        raise UsageError(f"{text} is not KEY=VALUE, such as gpus=2, envVars.MODE=fast or args[0]=--quick")
    path = tuple(int(index) if index else key.strip('"') for index, key in _STEP.findall(match[1]))
    try:
        content = match[2].encode()  # It raises for an argument that is not UTF-8.
        if not match[2].startswith(("[", "{", '"', "'")):
            return path, as_typed(match[2])
        (value,) = parse(content).documents
    except (YamlError, ValueError) as error:
        raise UsageError(f"the value of {match[1]} cannot be read: {error}") from None
    return path, value
