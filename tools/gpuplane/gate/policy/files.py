"""Reads the modules under policies/, and finds their rules as conftest and the gate name them."""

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
"""The rules of package main that collect the findings of the packages under `rules`."""
RULE_GROUPS = ("objects", "pods")


@dataclass(frozen=True)
class Policies:
    """The Rego modules of a repository, and findings for the files that could not be read."""

    files: Mapping[str, str]
    """The text of each module by its path. Like conftest, the gate reads no data files from this folder."""
    unreadable: tuple[Finding, ...] = ()

    @cached_property
    def modules(self) -> tuple[Module, ...]:
        return tuple(Module(file, text) for file, text in self.files.items())


def read_policies(tree: SourceTree) -> Policies:
    """Reads every module under policies/, except those that have only tests."""
    files, unreadable = {}, []
    for path, kind in walk(tree, FOLDER):
        if kind == "link":
            message = "a link among the policies is not followed"
            unreadable.append(policy_error(path, message, "put the file itself here"))
        elif path.endswith(".rego"):
            try:
                text = tree.read(path).decode("utf-8-sig")
            except UnicodeDecodeError:
                unreadable.append(policy_error(path, "this policy is not UTF-8 text", "save it as UTF-8"))
            else:
                if not _only_tests(path, text):
                    files[path] = text
    return Policies(files, tuple(unreadable))


def is_rule(module: Module) -> bool:
    """Says whether a module's package is a rule by itself: `rules.objects.NAME` or `rules.pods.NAME`."""
    return len(module.package) == 3 and module.package[0] == "rules" and module.package[1] in RULE_GROUPS


def plain_rules(module: Module) -> list[str]:
    """Lists the names of a module's ordinary conftest rules, such as `deny_large_image` in package main."""
    names = (head.name for head in module.heads) if module.package == MAIN else ()
    return [name for name in names if CONFTEST_RULE.fullmatch(name) and name not in AGGREGATES]


def plain_rule_id(name: str) -> str:
    """Returns an ordinary conftest rule's id: large-image for `deny_large_image`, and policy for a bare `deny`."""
    return name.partition("_")[2].replace("_", "-") or "policy"


def policy_error(file: str, message: str, help: str = "", span: Span | None = None) -> Finding:
    """Makes a finding about a policy itself, rather than about an object."""
    return Finding(rules.INVALID_POLICY, message, Origin(file), help, span=span or Span())


def rego_errors(problems: Iterable[RegoProblem], policies: Policies) -> list[Finding]:
    """Returns one finding for each line on which OPA reports a problem."""
    findings: dict[tuple[str, int], Finding] = {}
    for problem in problems:
        message = " ".join(problem.message.split())
        ours = problem.file in policies.files
        file, span = (problem.file, Span(problem.line, problem.column)) if ours else (FOLDER, Span())
        finding = policy_error(file, f"this policy cannot be evaluated: {message}", _help(message), span)
        findings.setdefault((file, span.line), finding)
    return list(findings.values())


def _help(message: str) -> str:
    if any(name in message for name in WITHHELD_BUILTINS):
        return "policies run on pull requests, so they cannot use the network or the environment"
    if "keyword is required" in message:
        return "policies are Rego v1; `opa fmt --write --v0-v1` converts older ones"
    return "the gate refuses everything until each policy can be evaluated"


def _only_tests(path: str, text: str) -> bool:
    """Says whether a module has only tests. conftest enforces a rule in package main even in a test file."""
    if not path.endswith("_test.rego"):
        return False
    if not re.search(r"package\s+main\b", text):
        return True
    return not any(CONFTEST_RULE.fullmatch(head.name) for head in Module(path, text).heads)
