"""Points VS Code at the schema. Its settings are JSON with comments, so they are edited as text."""

import json
import re
from itertools import pairwise

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/|\S', re.DOTALL)
_SETTING = "yaml.schemas"
_SOURCES = [
    f"{folder}/**/*.{end}" for folder in ("platform", "environments", "tenants") for end in ("yaml", "yml")
]


def with_schema(settings: str, schema_file: str) -> str:
    """Returns the settings with the schema added and nothing removed. Raises ValueError if they cannot be read."""
    tokens = [token for token in _TOKEN.finditer(settings) if not token[0].startswith(("/", "\ufeff"))]
    if not tokens:
        return with_schema(f"{settings}\n{{\n}}\n".lstrip("\n"), schema_file)
    words = [token[0] for token in tokens]
    # The settings may have trailing commas, which JSON does not allow.
    data = json.loads(
        "".join(word for word, then in pairwise([*words, ""]) if word + then not in (",}", ",]"))
    )
    if not isinstance(data, dict) or not isinstance(data.get(_SETTING, {}), dict):
        raise ValueError(f"the file, or {_SETTING} in it, is not a map")
    if any(key.removeprefix("./") == schema_file for key in data.get(_SETTING, ())):
        return settings
    entry = f'\n    "./{schema_file}": {json.dumps(_SOURCES)}'
    if _SETTING in data:
        brace = _value_of_setting(words)
    else:
        brace, entry = 0, f'\n  "{_SETTING}": {{{entry}\n  }}'
    at, comma = tokens[brace].end(), "" if words[brace + 1] == "}" else ","
    line_end = "\r\n" if "\r\n" in settings else "\n"
    return settings[:at] + (entry + comma).replace("\n", line_end) + settings[at:]


def _value_of_setting(words: list[str]) -> int:
    """Returns the index of the token that starts the value of yaml.schemas. If the key is repeated, the last counts."""
    depth, found = 0, 0
    for index, word in enumerate(words):
        depth += (word in ("{", "[")) - (word in ("}", "]"))
        if depth == 1 and word[0] == '"' and json.loads(word) == _SETTING and words[index + 1] == ":":
            found = index + 2
    return found
