"""pyproject.toml declares what is imported and nothing else, and constraints.txt pins all of it."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from tests.support.repo import PROJECT

DECLARED = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]
READ_BY_ZONEINFO = {"tzdata"}
DEVELOPMENT_TOOLS = {"hatchling", "import-linter", "mypy", "pre-commit", "ruff", "types-pyyaml", "zizmor"}


def names(requirements):
    return {re.sub(r"[-_.]+", "-", re.match(r"[-.\w]+", text)[0]).lower() for text in requirements}


def imported_by(*folders):
    """Returns the distributions that the code in these folders imports."""
    modules = set()
    for path in (path for folder in folders for path in (PROJECT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    roots = {module.partition(".")[0] for module in modules}
    outside = roots - {*sys.stdlib_module_names, "gpuplane", "tests", "benchmarks"}
    providers = packages_distributions()
    return names(providers[root][0] for root in outside)


def test_the_package_declares_exactly_what_it_imports():
    assert names(DECLARED["dependencies"]) == imported_by("tools") | READ_BY_ZONEINFO


def test_dev_adds_exactly_what_the_tests_import_and_the_tools():
    further = imported_by("tests", "benchmarks") - names(DECLARED["dependencies"])
    assert names(DECLARED["optional-dependencies"]["dev"]) == further | DEVELOPMENT_TOOLS


@pytest.mark.parametrize("declared", [DECLARED["dependencies"], DECLARED["optional-dependencies"]["dev"]])
def test_each_is_pinned(declared):
    lines = (PROJECT / "constraints.txt").read_text("utf-8").splitlines()
    assert names(declared) <= names(line for line in lines if "==" in line and line[0] != "#")
