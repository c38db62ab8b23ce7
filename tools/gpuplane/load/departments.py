"""Reads Department documents."""

from gpuplane.load.declarations import Declarations
from gpuplane.load.documents import Document
from gpuplane.load.quotas import present_hardware, read_weight
from gpuplane.model import rules
from gpuplane.model.platform import Department, Quota
from gpuplane.model.quantities import UNIT
from gpuplane.model.values import with_ancestors


def read_departments(known: Declarations) -> dict[str, Department]:
    """Returns the departments that are valid, and whose ancestors are all valid too."""
    read, result = known.build("Department", _read_department), {}
    parents = {name: department.parent for name, department in read.items()}
    for name, department in read.items():
        line = with_ancestors(name, parents.get)
        if line[-1] not in read:
            continue
        if parents[line[-1]] is None:
            result[name] = department
        elif parents[line[-1]] == name == min(line):
            message = f"departments go in a circle: {' in '.join([*line, name])}"
            known.report(rules.DEPARTMENT_CYCLE, message, department.origin.at("spec", "parent"))
    return result


def _read_department(known: Declarations, document: Document) -> Department:
    spec, origin = document.spec, document.origin.at("spec")
    if document.name == "gpuplane":
        place = document.origin.at("metadata", "name")
        known.report(rules.RESERVED_NAME, "gpuplane is the name of the cohort above all departments", place)
    if "parent" in spec:
        known.check_reference("Department", spec["parent"], origin.at("parent"))
    quota: dict[str, dict[str, Quota]] = {}
    for env, written in spec.get("quota", {}).items():
        known.check_reference("Environment", env, origin.at("quota", env, on_key=True))
        if env not in known.environments:
            continue
        clusters = known.environments[env].clusters
        for hardware in present_hardware(known, written, env, clusters, origin.at("quota", env)):
            if not hardware.gpus:
                message = f"a department's limits are in GPUs, and {hardware.name} has none"
                place = origin.at("quota", env, hardware.name, on_key=True)
                known.report(rules.INVALID_VALUE, message, place)
                continue
            given = {key: hardware.share(gpus * UNIT) for key, gpus in written[hardware.name].items()}
            spare = given.get("spare", hardware.share(0))
            quota.setdefault(env, {})[hardware.name] = Quota(spare, given.get("borrow"), given.get("lend"))
    return Department(document.name, document.origin, spec.get("parent"), quota, read_weight(spec))
