"""The rule ids that the package can report, read from its syntax."""

import ast
from pathlib import Path

import gpuplane

PACKAGE = Path(gpuplane.__file__).parent


def _takes_a_rule_first(node):
    if isinstance(node, ast.FunctionDef):
        return [each.arg for each in node.args.args if each.arg != "self"][:1] == ["rule"]
    if isinstance(node, ast.ClassDef):
        fields = [each.target.id for each in node.body if isinstance(each, ast.AnnAssign)]
        return fields[:1] == ["rule"] or any(
            getattr(each, "name", "") == "__init__" and _takes_a_rule_first(each) for each in node.body
        )
    return False


def _texts(node):
    if isinstance(node, ast.IfExp):
        return _texts(node.body) | _texts(node.orelse)
    return {node.value} if isinstance(node, ast.Constant) and isinstance(node.value, str) else set()


def reported_rules():
    nodes = [node for file in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))]
    takers = {node.name for node in nodes if _takes_a_rule_first(node)}
    constants = {
        node.targets[0].id: node.value
        for node in nodes
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "").isupper()
    }
    found = set()
    for node in nodes:
        if isinstance(node, ast.Call) and node.args:
            called, first = getattr(node.func, "id", getattr(node.func, "attr", None)), node.args[0]
            if called in takers:
                found |= _texts(constants.get(getattr(first, "id", None), first))
            elif called in ("among", "refers"):  # They name the rule after what is looked for.
                found |= {f"unknown-{what.split()[0].lower()}" for what in _texts(first)}
        elif isinstance(node, ast.For) and "among(what" in ast.unparse(node):
            rows = getattr(node.iter, "elts", ())
            found |= {f"unknown-{what.split()[0]}" for row in rows for what in _texts(row.elts[1])}
        elif (isinstance(node, ast.keyword) and node.arg == "rule") or (
            isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) == "rule"
        ):
            found |= _texts(node.value)
    return found
