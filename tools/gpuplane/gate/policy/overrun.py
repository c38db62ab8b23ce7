"""Finds the object and the rule at which the policies exceeded a limit on time or memory."""

import json
import re
from collections.abc import Sequence

from gpuplane.engines import opa
from gpuplane.engines.limits import OverrunError
from gpuplane.engines.opa_source import RefPath
from gpuplane.gate.policy.files import MAIN, Policies, is_rule, plain_rules
from gpuplane.model.values import Json

PRINT_POSITION = 'print("gpuplane checks", input.number, index)'
"""The line of Rego that comes before each object is checked."""
_POSITION = re.compile(rb"^gpuplane checks (\d+) (\d+)\n", re.MULTILINE)
_MARK = "gpuplane evaluates "
# Each rule's file is printed before the rule checks all objects, so the last one printed is the one that was stopped.
_DRIVER = """package gpuplane_driver

results := [count(fired) |
	some [name, path] in RULES
	print(concat("", [MARK, name]))
	fired := [1 |
		some item in input.objects
		_fires(path) with input as item with data.gpuplane as input.context
	]
]

_fires(["main", name]) if data.main[name]

_fires(["rules", "objects", name]) if data.rules.objects[name].findings

_fires(["rules", "pods", name]) if {
	data.lib.pods.is_workload
	data.rules.pods[name].findings
}

_fires(["rules", "submitted", name]) if {
	data.lib.subject.is_submitted
	data.rules.submitted[name].findings
}
"""


def last_position(overrun: OverrunError) -> tuple[int, int] | None:
    """Returns the indexes of the input and of the object at which OPA was stopped, if it had reached one."""
    printed = _POSITION.findall(overrun.stderr)
    return (int(printed[-1][0]), int(printed[-1][1])) if printed else None


def stopped_rule(policies: Policies, context: Json, objects: Sequence[Json]) -> OverrunError | None:
    """Runs the rules one at a time on some objects. If one is stopped, returns an error that names its file."""
    files: dict[RefPath, set[str]] = {}
    for module in policies.modules:
        for path in [module.package] if is_rule(module) else [(*MAIN, name) for name in plain_rules(module)]:
            files.setdefault(path, set()).add(module.file)
    rules = [(" or ".join(sorted(names)), path) for path, names in files.items()]
    driver = _DRIVER.replace("MARK", json.dumps(_MARK)).replace("RULES", json.dumps(rules))
    document = {"context": context, "objects": objects}
    try:
        opa.query({**policies.files, "driver.rego": driver}, "data.gpuplane_driver.results", document)
    except OverrunError as overrun:
        _, mark, rest = overrun.stderr.decode(errors="replace").rpartition(_MARK)
        return OverrunError(rest.partition("\n")[0] if mark else "opa", overrun.excess)
    except opa.RegoError:
        pass
    return None
