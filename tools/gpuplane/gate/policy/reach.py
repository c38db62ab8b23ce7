"""Finds out whether the policies read only the tenant that owns the object being checked.

If so, one tenant's grants cannot change another's verdicts, and a build may leave other tenants out. This is read
from OPA's own syntax tree, by following each key back to the input. Whatever is not shown to be the object's own
tenant counts as another, which costs time and never a verdict.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from gpuplane.engines import opa
from gpuplane.engines.opa_source import Module, overlap
from gpuplane.model.values import Json, descend, dig

_TENANTS = ("gpuplane", "tenants")
_ASSIGN = {"type": "var", "value": "assign"}
_PARSE = "[rego.parse_module(file, text) | some file, text in input]"

# The ways from an object to its own tenant, each with the condition under which it is valid. `narrowed`
# follows the same ways.
_OWN_NAMESPACE = {"input.metadata.namespace": None, "input.metadata.name": 'equal(input.kind, "Namespace")'}
_OWN_QUEUE: dict[str, str | None] = {"input.metadata.name": 'equal(input.kind, "ClusterQueue")'}
_OWNERS = {"data.gpuplane.namespaces": _OWN_NAMESPACE, "data.gpuplane.clusterQueues": _OWN_QUEUE}
_OWN_TENANT: dict[str, str | None] = {
    'trim_suffix(input.metadata.name, concat("", ["-", data.gpuplane.environment.name]))': (
        'equal(input.kind, "ClusterQueue")'
    )
}


def narrowed(context: Json, objects: Iterable[Json]) -> Json:
    """Returns the context with only the tenants of these objects.

    Sending all tenants with each batch would take time in proportion to the square of the fleet's size.
    """
    owners, queues, tenants = context["namespaces"], context["clusterQueues"], context["tenants"]
    suffix, names = f"-{context['environment']['name']}", set()
    for body in objects:
        name, namespace = str(dig(body, ("metadata", "name"))), dig(body, ("metadata", "namespace"))
        names |= {owners.get(namespace), owners.get(name), queues.get(name), name.removesuffix(suffix)}
    return context | {"tenants": {name: tenants[name] for name in names if name in tenants}}


@lru_cache(maxsize=1)
def reads_other_tenants(modules: tuple[Module, ...]) -> bool:
    """Says whether a policy may read more of `data.gpuplane.tenants` than the object's own tenant."""
    # Parsing takes time, and a package with no way to that data and no `with` needs none.
    wanted = {module.package for module in modules if module.may_read(_TENANTS) or "with" in module.words}
    for module in modules:  # With a dotted name, a package can add to the rules of one below it.
        depth = len(module.package)
        if any(
            other[:depth] == module.package and module.words & {*other[depth : depth + 1]} for other in wanted
        ):
            return True
    texts = {module.file: module.text for module in modules if module.package in wanted}
    packages: dict[str, dict[str, list[_Branch]]] = {}
    try:
        for module in opa.query({}, _PARSE, texts) if texts else ():
            package = packages.setdefault(str(module["package"]["path"]), {})
            for rule in module.get("rules", ()):
                branches = package.setdefault(rule["head"]["ref"][0]["value"], [])
                while rule:
                    branches.append(_Branch(rule, module, package))
                    rule = rule.get("else")
        every = (branch for package in packages.values() for rule in package.values() for branch in rule)
        return any(branch.reads_others(branch.code) for branch in every)
    except (opa.RegoError, RecursionError):
        return True


class _Branch:
    """A rule, or one `else` of a rule, in OPA's syntax tree."""

    def __init__(self, rule: Json, module: Json, package: Mapping[str, Sequence["_Branch"]]) -> None:
        """`package` has the branches of each rule of the same package, by name."""
        self.code, self._package = [rule["head"], rule["body"]], package
        self._value = None if rule["head"]["ref"][1:] else rule["head"].get("value")
        paths = ((_path(line["path"]), line.get("alias")) for line in module.get("imports", ()))
        self._imports = {alias or path[-1]["value"]: path for path, alias in paths}
        lines = (line["terms"] for line in rule["body"] if not line.get("negated"))
        self._calls = [terms for terms in lines if isinstance(terms, list)]
        assignments = (terms[1:] for terms in self._calls if terms[0]["value"] == [_ASSIGN])
        self._locals = {name["value"]: value for name, value in assignments if name["type"] == "var"}
        # Arguments, `some`, `every`, comprehensions and any other `:=` make variables whose values are not followed.
        nodes = [node for _, node in descend(self.code) if isinstance(node, dict)]
        has_others = any(node.keys() & {"args", "symbols", "body"} for node in nodes)
        self._is_followed = not has_others and nodes.count(_ASSIGN) == len(self._locals)

    def reads_others(self, node: Any) -> bool:
        """Says whether anything in this part of the branch's code may read another tenant."""
        if not isinstance(node, dict):
            return isinstance(node, list) and any(map(self.reads_others, node))
        if node.get("type") not in ("ref", "var"):
            # `with` can put another object in the place of the input.
            return "with" in node or self.reads_others(list(node.values()))
        root, *keys = _path(node)
        if root["type"] == "var" and root["value"] in self._imports:
            root, *keys = *self._imports[root["value"]], *keys
        names = tuple(key["value"] if key["type"] == "string" else None for key in keys)
        if root["value"] == "data" and overlap(names, _TENANTS):
            is_one_tenant = names[:2] == _TENANTS and bool(keys[2:])
            return not (is_one_tenant and self._is_own(keys[2], _OWN_TENANT)) or self.reads_others(keys)
        return self.reads_others([root["value"], *keys])

    def _is_own(self, term: Json | None, ways: Mapping[str, str | None]) -> bool:
        """Says whether a term is always the object's own tenant, or its own namespace, as `ways` asks."""
        if not (term and self._is_followed):
            return False
        if (text := self._text(term)) in ways:
            return ways[text] in (
                None,
                *(self._text({"type": "call", "value": call}) for call in self._calls),
            )
        if term["type"] == "var" and term["value"] in self._locals:
            return self._is_own(self._locals[term["value"]], ways)
        if term["type"] == "var" and term["value"] in self._package.keys() - self._imports.keys():
            return all(branch._is_own(branch._value, ways) for branch in self._package[term["value"]])
        *table, key = _path(term)
        keys = _OWNERS.get(self._text({"type": "ref", "value": table})) if table else None
        return keys is not None and ways is _OWN_TENANT and self._is_own(key, keys)

    def _text(self, term: Json) -> str:
        """Writes a term out, with each variable and import replaced by what it stands for."""
        match term["type"], term["value"]:
            case "var", name if name in self._locals:
                return self._text(self._locals[name])
            case "var", name if name in self._imports:
                return ".".join(str(key["value"]) for key in self._imports[name])
            case "var", name if name not in self._package:
                return str(name)
            case "ref", [root, *keys] if all(
                key["type"] == "string" and key["value"].isidentifier() for key in keys
            ):
                return ".".join([self._text(root), *(key["value"] for key in keys)])
            case "call", [function, *arguments]:
                return f"{self._text(function)}({', '.join(map(self._text, arguments))})"
            case "array", items:
                return f"[{', '.join(map(self._text, items))}]"
        return json.dumps(term["value"]) if term["type"] == "string" else "?"


def _path(term: Json) -> list[Json]:
    """Returns a reference's root and keys. Any other term is a root alone."""
    return list(term["value"]) if term["type"] == "ref" else [term]
