"""Finding the rule at which the policies passed a limit."""

import json
from collections.abc import Iterator
from typing import Any

from gpuplane.engines import opa
from gpuplane.engines.limits import OverrunError
from gpuplane.gate.policy.files import AGGREGATES, CONFTEST_RULE, FOLDER, MAIN, Policies
from gpuplane.gate.policy.mistakes import is_rule

_MARK = "gpuplane evaluates "
# Each rule is announced and then judges all objects, so the last one announced is the one that was stopped.
_DRIVER = """package gpuplane_driver

results := [count(said) |
	some [name, path] in RULES
	print(concat("", [MARK, name]))
	said := [1 |
		some batch in input
		some item in batch.objects
		_judges(path) with input as item with data.gpuplane as batch.context
	]
]

_judges(["main", name]) if data.main[name]

_judges(["rules", "objects", name]) if data.rules.objects[name].findings

_judges(["rules", "pods", name]) if {
	data.lib.pods.is_workload
	data.rules.pods[name].findings
}
"""


def with_rule_named(overrun: OverrunError, policies: Policies, document: Any) -> OverrunError:
    files: dict[tuple[str | None, ...], set[str]] = {}
    for path, file in _rules(policies):
        files.setdefault(path, set()).add(file)
    rules = [(" or ".join(sorted(names)), path) for path, names in files.items()]
    driver = _DRIVER.replace("MARK", json.dumps(_MARK)).replace("RULES", json.dumps(rules))
    culprit = f"a rule in {FOLDER}/"
    try:
        opa.query({**policies.files, "driver.rego": driver}, "data.gpuplane_driver.results", document)
    except OverrunError as again:
        _, announced, rest = again.stderr.decode(errors="replace").rpartition(_MARK)
        culprit = rest.partition("\n")[0] if announced else culprit
    except opa.RegoError:
        pass
    return OverrunError(culprit, overrun.excess)


def _rules(policies: Policies) -> Iterator[tuple[tuple[str | None, ...], str]]:
    for module in policies.modules:
        if is_rule(module):
            yield module.package[:3], module.file
        for head in module.heads if module.package == MAIN else ():
            if CONFTEST_RULE.fullmatch(head.name) and head.name not in AGGREGATES:
                yield (*MAIN, head.name), module.file
