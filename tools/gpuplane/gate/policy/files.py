"""The modules under policies/, and the names by which conftest and the gate know their rules."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from gpuplane.engines.opa import WITHHELD_BUILTINS, RegoProblem
from gpuplane.engines.opa_source import Module
from gpuplane.model import rules
from gpuplane.model.findings import Finding, Origin, Span
from gpuplane.model.tree import SourceTree, walk

FOLDER = "policies"
MAIN = ("main",)
CONFTEST_RULE = re.compile(r"(deny|violation|warn)((?:_[a-zA-Z0-9]+)*)")
AGGREGATES = frozenset({"deny_gpuplane", "warn_gpuplane"})
"""The rules of package main that speak for the packages under `rules`."""


@dataclass(frozen=True)
class Policies:
    files: Mapping[str, str]
    """The text of each module by its path. Like conftest, the gate reads no data files from this folder."""
    unreadable: tuple[Finding, ...] = ()

    @cached_property
    def modules(self) -> tuple[Module, ...]:
        return tuple(Module(file, text) for file, text in self.files.items())


def read_policies(tree: SourceTree) -> Policies:
    files, unreadable = {}, []
    for path, kind in walk(tree, FOLDER):
        if kind == "link":
            unreadable.append(
                fault(path, "a link among the policies is not followed", "put the file itself here")
            )
        elif path.endswith(".rego"):
            try:
                text = tree.read(path).decode("utf-8-sig")
            except UnicodeDecodeError:
                unreadable.append(fault(path, "this policy is not UTF-8 text", "save it as UTF-8"))
            else:
                if not _only_tests(path, text):
                    files[path] = text
    return Policies(files, tuple(unreadable))


def plain_rule_id(name: str) -> str:
    """The id of an ordinary conftest rule: `deny_large_image` is large-image, and a bare `deny` is policy."""
    return name.partition("_")[2].replace("_", "-") or "policy"


def fault(file: str, message: str, help: str = "", span: Span | None = None) -> Finding:
    return Finding(rules.INVALID_POLICY, message, Origin(file), help, span=span or Span())


def faults_of(problems: Iterable[RegoProblem], policies: Policies) -> list[Finding]:
    """One finding for each line that OPA complains of."""
    findings: dict[tuple[str, int], Finding] = {}
    for problem in problems:
        message = " ".join(problem.message.split())
        ours = problem.file in policies.files
        file, span = (problem.file, Span(problem.line, problem.column)) if ours else (FOLDER, Span())
        finding = fault(file, f"this policy cannot be evaluated: {message}", _help(message), span)
        findings.setdefault((file, span.line), finding)
    return list(findings.values())


def _help(message: str) -> str:
    if any(name in message for name in WITHHELD_BUILTINS):
        return "policies run on pull requests, so they cannot use the network or the environment"
    if "keyword is required" in message:
        return "policies are Rego v1; `opa fmt --write --v0-v1` converts older ones"
    return "the gate refuses everything until each policy can be evaluated"


def _only_tests(path: str, text: str) -> bool:
    """conftest enforces a rule in package main whatever its file is called."""
    if not path.endswith("_test.rego"):
        return False
    if not re.search(r"package\s+main\b", text):
        return True
    return not any(CONFTEST_RULE.fullmatch(head.name) for head in Module(path, text).heads)
