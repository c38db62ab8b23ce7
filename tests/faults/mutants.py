"""`make mutants`: switches off each of the gate's rules in turn, and names the test that goes red.

Arguments are the rule ids to try. Without any, all are.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from gpuplane.engines.programs import engine
from gpuplane.model.rules import OWN_RULES
from tests.support.repo import PROJECT

# Those that need no server, the quickest first.
SUITES = (
    "gate",
    "compile",
    "write",
    "cli",
    "hardware",
    "clouds",
    "catalogue",
    "faults",
    "workspace",
    "release",
    "authoring",
)
EXAMPLES = "tests/golden/test_catalogue.py::test_a_refused_example_is_refused_as_its_comment_says"
CLAUSE = re.compile(r"^findings\b", re.MULTILINE)


def gate_rules():
    return [name for name, rule in OWN_RULES.items() if rule.group != "Doctor"]


@cache
def _texts(*patterns):
    return {path: path.read_text("utf-8") for pattern in patterns for path in sorted(PROJECT.glob(pattern))}


def mentioning(rule):
    """The tests that name a rule, and then their whole files, whose tables of cases may name it too."""
    mention, named, files = re.compile(rf'[\["]{rule}[\]"]'), [], []
    for path, text in _texts(*(f"tests/{suite}/**/test_*.py" for suite in SUITES)).items():
        if mention.search(text):
            files.append(path.relative_to(PROJECT).as_posix())
            parts = (
                re.search(r"(?m)^def (test_\w+)", part)
                for part in text.split("\n\n\n")
                if mention.search(part)
            )
            named += [f"{files[-1]}::{test[1]}" for test in parts if test]
    in_examples = any(map(mention.search, _texts("*/*/examples/refused-*.yaml").values()))
    return named + files + [EXAMPLES] * in_examples


def _first_red(test, rule=""):
    plugin = ["-p", "tests.faults.switched_off"] if rule else []
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-xq",
        "-rf",
        "--tb=no",
        "-p",
        "no:cacheprovider",
        *plugin,
        test,
    ]
    done = subprocess.run(
        command, cwd=PROJECT, env=os.environ | {"SWITCHED_OFF": rule}, capture_output=True, text=True
    )
    red = re.search(r"(?m)^FAILED (.*?)(?: - .*)?$", done.stdout)
    return red and red[1]


@cache
def _is_green(test):
    """With nothing switched off. A test that is red anyway proves nothing."""
    return not _first_red(test)


def without_rule(rule):
    for test in mentioning(rule):
        if (red := _first_red(test, rule)) and _is_green(red):
            return red
    return None


def _opa_reds(file, text):
    with TemporaryDirectory() as folder:
        shutil.copytree(PROJECT / "policies/lib", f"{folder}/lib")
        shutil.copy(file.with_stem(f"{file.stem}_test"), folder)
        Path(folder, file.name).write_text(text, "utf-8")
        done = subprocess.run([engine("opa"), "test", "--format=json", folder], capture_output=True)
    # What does not compile prints no results, and so counts as no red test.
    return [
        f"{each['package']}.{each['name']}" for each in json.loads(done.stdout or "[]") if each.get("fail")
    ]


@cache
def _red_anyway(file):
    return _opa_reds(file, file.read_text("utf-8"))


def without_clause(file, text, start):
    """The clause goes to a set that nothing reads, and the rule's own set stays defined."""
    changed = f"{text[:start]}_off_{text[start:]}\nfindings contains 0 if false\n"
    return next((test for test in _opa_reds(file, changed) if test not in _red_anyway(file)), None)


def mutants():
    """Each is a rule id, a label, and a function that gives the test that goes red."""
    for file, text in _texts("policies/rules/*/*.rego").items():
        for clause in () if file.stem.endswith("_test") else CLAUSE.finditer(text):
            label = f"{file.relative_to(PROJECT)}:{len(text[: clause.end()].splitlines())}"
            yield file.stem.replace("_", "-"), label, partial(without_clause, file, text, clause.start())
    for rule in gate_rules():
        yield rule, rule, partial(without_rule, rule)


def main(wanted):
    chosen = [(label, run) for rule, label, run in mutants() if not wanted or rule in wanted]
    survivors = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for (label, _), red in zip(chosen, pool.map(lambda mutant: mutant[1](), chosen), strict=True):
            print(f"{label}: {red or 'NO TEST GOES RED'}", flush=True)
            survivors += not red
    print(f"{len(chosen) - survivors} of {len(chosen)} turn a test red.")
    return int(survivors > 0 or not chosen)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
