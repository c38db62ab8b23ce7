"""Reads files of Kubernetes objects, as people write them and as kubectl prints them."""

import json
import re
from typing import Any

from gpuplane.load.yaml_text import MAX_DEPTH, YamlError, parse
from gpuplane.model.errors import RefusalError
from gpuplane.model.tree import MAX_FILE_BYTES

_SPACE = re.compile(r"\s*")


def read_export(file: str, content: bytes) -> list[Any]:
    """Returns a file's documents, with numbers left as text. JSON may be of any size, and may be several values."""
    try:
        return _json_values(content)
    except (ValueError, RecursionError):
        pass  # Whatever is wrong with it, the YAML parser says where.
    try:
        return parse(content).documents
    except YamlError as error:
        help = "export it with -o json" if len(content) > MAX_FILE_BYTES else error.help
        raise RefusalError(f"{file}:{error.span.line}: {error}" + (f"\n{help}" if help else "")) from None


def _json_values(content: bytes) -> list[Any]:
    text = content.decode(json.detect_encoding(content))
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=_map)
    values, at = [], 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = decoder.raw_decode(text, space.end())
        values.append(value)
    level = values
    for _ in range(MAX_DEPTH + 1):
        inner = (item.values() if isinstance(item, dict) else item for item in level)
        level = [
            child for children in inner if not isinstance(children, str | bool | None) for child in children
        ]
    if level:
        raise ValueError("nested too deeply")
    return values


def _map(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return result
