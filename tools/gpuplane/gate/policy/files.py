"""Reads the modules under policies/, and finds their rules as conftest and the gate name them."""

import re
from collections.abc import Iterable, Iterator, Mapping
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
RULE_GROUPS = ("objects", "pods", "submitted")

_COPY_HELP = "commit the files themselves here, for example with git subtree"
_LFS_POINTER = b"version https://git-lfs."
_BUNDLES = (".tar.gz", ".tgz", ".zip", ".wasm")
_SET_ASIDE = re.compile(r"\.rego(?!\.txt$|\.?\s*$)|\.md$")
_LOOKS_LIKE_A_POLICY = re.compile(
    rb"^(\xef\xbb\xbf)?package \w.*^(deny|violation|warn|findings)", re.M | re.S
)
_SNIFFED_BYTES = 2**16
_SET_OF_VERDICTS = re.compile(r"^[ \t]*(findings|deny\w*|violation\w*|warn\w*)\s+contains\b", re.M)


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
    files, unreadable = {}, list(_empty_folders(tree, FOLDER))
    for path, kind in walk(tree, FOLDER):
        if kind == "link":
            message = "links and submodules among the policies are not followed"
            unreadable.append(policy_error(path, message, _COPY_HELP))
        elif "/.git/" in f"{path}/":
            message = "this is another git repository, whose policies no release would have"
            unreadable.append(policy_error(path.partition("/.git")[0], message, _COPY_HELP))
        elif not path.endswith(".rego"):
            unreadable += _unread(tree, path)
        elif (content := tree.read(path)).startswith(_LFS_POINTER):
            help = "take policies/ out of Git LFS in .gitattributes, and commit the file again"
            unreadable.append(policy_error(path, "this is a Git LFS pointer, and not the policy", help))
        else:
            try:
                text = content.decode("utf-8-sig")
            except UnicodeDecodeError:
                unreadable.append(policy_error(path, "this policy is not UTF-8 text", "save it as UTF-8"))
            else:
                if not _only_tests(path, text):
                    files[path] = text
    return Policies(files, tuple(dict.fromkeys(unreadable)))


def _empty_folders(tree: SourceTree, folder: str) -> Iterator[Finding]:
    """Finds empty folders. That is all there is of a submodule in an archive, or of a download that failed."""
    for name, kind in sorted(tree.entries(folder).items()):
        if kind == "folder" and name != ".git":
            if not tree.entries(path := f"{folder}/{name}"):
                message = "this folder is empty, like a submodule that is not checked out"
                yield policy_error(path, message, f"remove it, or {_COPY_HELP}")
            yield from _empty_folders(tree, path)


def _unread(tree: SourceTree, path: str) -> Iterator[Finding]:
    """Finds a policy that is not read because of its name. One such as NAME.rego.off is switched off on purpose."""
    name = path.rpartition("/")[2].lower()
    if name.endswith(_BUNDLES):
        yield policy_error(path, "a bundle of policies is not read", "put its .rego files here")
    elif not _SET_ASIDE.search(name) and _LOOKS_LIKE_A_POLICY.search(tree.head(path, _SNIFFED_BYTES)):
        yield policy_error(path, "this policy is not read because of its name", "end the name in .rego")


def conftest_rules(policies: Policies) -> list[str]:
    """Lists the ordinary rules that fail conftest, as its exceptions name them: large_image for `deny_large_image`."""
    names = (name for module in policies.modules for name in plain_rules(module))
    return sorted({name.partition("_")[2] for name in names if not name.startswith("warn")})


def main_rules(policies: Policies) -> list[str]:
    """Lists every word of package main that could be a rule, so that no layout of a file can hide one."""
    main = [module for module in policies.modules if module.package == MAIN]
    return sorted({word for module in main for word in module.words if CONFTEST_RULE.fullmatch(word)})


def is_rule(module: Module) -> bool:
    """Says whether a module's package is a rule by itself: `rules.GROUP.NAME`."""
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
    """Says whether a module has only tests. conftest enforces a rule even in a file such as load_test.rego."""
    if not path.endswith("_test.rego") or _SET_OF_VERDICTS.search(text):
        return False
    if not re.search(r"package\s+main\b", text):
        return True
    return not any(CONFTEST_RULE.fullmatch(head.name) for head in Module(path, text).heads)
