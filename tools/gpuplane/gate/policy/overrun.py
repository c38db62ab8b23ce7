"""Finds the rule at which the policies exceeded a limit on time or memory."""

import json
from typing import Any

from gpuplane.engines import opa
from gpuplane.engines.limits import OverrunError
from gpuplane.engines.opa_source import RefPath
from gpuplane.gate.policy.files import FOLDER, MAIN, Policies, is_rule, plain_rules

_MARK = "gpuplane evaluates "
# Each rule's file is printed before the rule checks all objects, so the last one printed is the one that was stopped.
_DRIVER = """package gpuplane_driver

results := [count(fired) |
	some [name, path] in RULES
	print(concat("", [MARK, name]))
	fired := [1 |
		some policy_input in input
		some item in policy_input.objects
		_fires(path) with input as item with data.gpuplane as policy_input.context
	]
]

_fires(["main", name]) if data.main[name]

_fires(["rules", "objects", name]) if data.rules.objects[name].findings

_fires(["rules", "pods", name]) if {
	data.lib.pods.is_workload
	data.rules.pods[name].findings
}
"""


def with_rule_named(overrun: OverrunError, policies: Policies, document: Any) -> OverrunError:
    """Runs the rules again one at a time, and returns the error with the file of the rule that was stopped."""
    files: dict[RefPath, set[str]] = {}
    for module in policies.modules:
        for path in [module.package] if is_rule(module) else [(*MAIN, name) for name in plain_rules(module)]:
            files.setdefault(path, set()).add(module.file)
    rules = [(" or ".join(sorted(names)), path) for path, names in files.items()]
    driver = _DRIVER.replace("MARK", json.dumps(_MARK)).replace("RULES", json.dumps(rules))
    culprit = f"a rule in {FOLDER}/"
    try:
        opa.query({**policies.files, "driver.rego": driver}, "data.gpuplane_driver.results", document)
    except OverrunError as again:
        _, mark, rest = again.stderr.decode(errors="replace").rpartition(_MARK)
        culprit = rest.partition("\n")[0] if mark else culprit
    except opa.RegoError:
        pass
    return OverrunError(culprit, overrun.excess)
