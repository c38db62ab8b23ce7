"""The part of GitHub's `${{ }}` language that the workflows use. Anything else is an error."""

import json
import re

_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}")
_TOKEN = re.compile(r"'[^']*'|&&|\|\||==|![\w.-]+(?:\(\))?|[\w.-]+|\S")
_PYTHON = {"&&": "and", "||": "or", "null": "None"} | {
    same: same for same in ("==", "(", ")", ",", "format", "fromJSON")
}


def expand(value, contexts):
    """A value that is one whole expression keeps that expression's type. Results are never read again."""
    if isinstance(value, dict):
        return {key: expand(each, contexts) for key, each in value.items()}
    if not isinstance(value, str):
        return value
    if (whole := _EXPRESSION.match(value)) and whole.end() == len(value):
        return _evaluate(whole[1], contexts)
    return _EXPRESSION.sub(lambda found: as_text(_evaluate(found[1], contexts)), value)


def as_text(value):
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def should_run(item, contexts, *, succeeded):
    """A job's or step's `if`, which implies success so far unless it asks about cancellation."""
    condition = item.get("if", True)
    return (succeeded or "cancelled()" in str(condition)) and bool(expand(condition, contexts))


def _evaluate(expression, contexts):
    def lookup(path):
        first, *rest = path.split(".")
        value = contexts[first]
        for key in rest:
            value = (value or {}).get(key)
        return value

    def python(token):
        if token == "!cancelled()":
            return "True"
        if token.startswith("!"):
            return f"(not {python(token[1:])})"
        return repr(token[1:-1]) if token.startswith("'") else _PYTHON.get(token, f"lookup({token!r})")

    source = " ".join(map(python, _TOKEN.findall(expression)))
    return eval(source, {"lookup": lookup, "format": str.format, "fromJSON": json.loads})
