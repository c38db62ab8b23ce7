"""A working copy as a change to a base commit: whom it can affect, and which findings it brings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gpuplane.git.trees import owner_of
from gpuplane.model.findings import Finding
from gpuplane.operations.build import Build, Sources, read_sources
from gpuplane.operations.environments import Environments


class Change:
    def __init__(self, root: Path, base: str) -> None:
        """The change starts where the working copy left the base, so later commits there are not taken for it."""
        self.environments = Environments(root)
        self.environments.branches.complete()
        repository = self.environments.repository
        commit = repository.find(base) or self.environments.branches.fetched(base) or repository.resolve(base)
        head = repository.find("HEAD")
        self.base = (head and repository.merge_base(commit, head)) or commit
        self.paths = repository.changed_since(self.base)
        owners = {owner for path in self.paths if (owner := owner_of(path)) is not None}
        self.tenants = None if "" in owners else frozenset(owners)
        """The only tenants whose files or findings can differ. None if the platform team's sources changed."""

    def base_sources(self) -> Sources:
        return read_sources(self.environments.repository.sources(self.base))

    def brought(self, findings: Sequence[Finding], result: Build, base: Sequence[Finding]) -> list[Finding]:
        """Errors that the base has too become warnings, unless they kept the gate from judging the change."""
        if not result.complete:
            return list(findings)
        touched = {path.split("/")[1] for path in self.paths if path.startswith("tenants/")}
        unjudged = any(name in touched for name in result.unjudged)
        known = Counter(key for finding in base if finding.severity == "error" for key in _keys(finding))
        in_place = {(finding.origin.file, key) for finding in base for key in _keys(finding)}
        inherited = set()
        # Those in the same file as before are matched first, and then those whose file was renamed.
        for finding in sorted(findings, key=lambda each: (each.origin.file, _keys(each)[0]) not in in_place):
            keys = _keys(finding)
            if finding.severity == "error" and all(known[key] > 0 for key in keys) and not unjudged:
                known.subtract(keys)
                inherited.add(finding)
        note = "this change did not bring it"
        return [
            replace(each, severity="warning", help=f"{note}; {each.help}" if each.help else note)
            if each in inherited
            else each
            for each in findings
        ]


def _keys(finding: Finding) -> list[tuple[object, ...]]:
    return [(finding.rule, finding.message, finding.tenant, env) for env in finding.envs or (None,)]
