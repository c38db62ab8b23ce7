"""A change to the sources: whom it can affect, and which findings it brings."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from gpuplane.git.trees import owner_of
from gpuplane.load.components import load_components
from gpuplane.load.folder import FolderTree
from gpuplane.load.overlay import OverlayTree
from gpuplane.load.platform import ValidTenantFiles
from gpuplane.load.yaml_text import YamlError, parse
from gpuplane.model import rules
from gpuplane.model.components import Component
from gpuplane.model.findings import Finding, has_errors
from gpuplane.model.manifests import place_of
from gpuplane.model.release import PublishedState
from gpuplane.model.tree import TENANT_FILE, SourceTree, is_file
from gpuplane.pipeline.results import Build
from gpuplane.pipeline.sources import Sources, read_sources
from gpuplane.workspace.branches import EnvironmentBranches
from gpuplane.workspace.checkout import environments_of, warn_of_sparse_checkout
from gpuplane.workspace.reach import affected_tenants


class Change:
    def __init__(
        self,
        before: SourceTree,
        after: SourceTree,
        paths: Collection[str],
        environments: EnvironmentBranches | None,
    ) -> None:
        self.before, self.after, self.paths, self.environments = before, after, sorted(paths), environments
        owners = {owner for path in self.paths if (owner := owner_of(path)) is not None}
        self.authors = frozenset(owners - {""})
        """The tenants whose Components changed."""
        self.tenants = None if "" in owners else self.authors
        """The only tenants whose files or findings can differ. None if the platform team's sources changed."""

    @classmethod
    def since(cls, root: Path, base: str) -> "Change":
        """It starts where the working copy left the base, so later commits there are not taken for it."""
        environments = EnvironmentBranches(root)
        environments.branches.complete()
        warn_of_sparse_checkout(environments)
        repository = environments.repository
        commit, head = environments.branches.resolve(base), repository.find("HEAD")
        start = (head and repository.merge_base(commit, head)) or commit
        return cls(repository.sources(start), FolderTree(root), repository.changed_since(start), environments)

    @classmethod
    def drafted(cls, root: Path, files: Mapping[str, bytes | None]) -> "Change":
        """Edits to the working copy that are not written yet."""
        return cls(FolderTree(root), OverlayTree(FolderTree(root), files), files, environments_of(root))

    def sources(self) -> tuple[Sources, Callable[[], Sources]]:
        """After the change, and a way to those before it, which are read only if they are needed."""
        seen: ValidTenantFiles | None = {} if self.tenants is None else None
        after = read_sources(self.after, seen)
        if self.tenants is not None:
            return after, lambda: replace(after, tree=self.before)
        return after, cache(lambda: read_sources(self.before, seen))

    def scope(self, before: Callable[[], Sources], after: Sources) -> frozenset[str] | None:
        """The tenants to build. None for all."""
        edited = [path.split("/") for path in self.paths if owner_of(path) == ""]
        if not edited or any(parts[:1] + parts[2:] != ["tenants", TENANT_FILE] for parts in edited):
            return self.tenants
        affected = affected_tenants(before(), after, {parts[1] for parts in edited})
        return None if affected is None else affected | self.authors

    def published(self, envs: Sequence[str]) -> dict[str, PublishedState | None]:
        return self.environments.published(envs) if self.environments else dict.fromkeys(envs)

    def brought(
        self, after: Sources, result: Build, before: Sources, base: Sequence[Finding]
    ) -> list[Finding]:
        """Errors that the base has too become warnings, unless they kept the gate from judging the change."""
        platform_unjudged = self.tenants is None and has_errors(after.findings)
        if not result.complete or platform_unjudged or result.unchecked & self.authors:
            return list(result.findings)
        refused = {each.tenant for each in result.findings if each.severity == "error"}
        unjudged = {
            name for name in self.authors if name in refused and _hides_edits(name, before, after, result)
        }
        candidates = [
            each
            for each in result.findings
            if each.tenant not in unjudged
            and not (each.rule == rules.STALE_CODEOWNERS and each.origin.file in self.paths)
        ]
        inherited = _inherited(candidates, base)
        return [_excused(each) if each in inherited else each for each in result.findings]


def _hides_edits(tenant: str, before: Sources, after: Sources, result: Build) -> bool:
    """Whether an error stopped an edited component before it reached the policies."""
    old, new = (
        load_components(each.tree, tenant, each.platform.environment_names) for each in (before, after)
    )
    unreadable = _refused_contents(before.tree, old.findings)
    if any(content not in unreadable for content in _refused_contents(after.tree, new.findings)):
        return True
    known = {(each.env, each.run_name) for each in old.components}
    edited = [each for each in new.components if (each.env, each.run_name) not in known]
    return not all(_was_judged(each, result) for each in edited if each.env in result.files)


def _was_judged(component: Component, result: Build) -> bool:
    names = (f"/{component.name}.yaml", f"/{component.run_name}.yaml")
    is_rendered = any(
        path.endswith(names) and place_of(path)[1:] == (component.tenant, True)
        for path in result.files[component.env]
    )
    file = component.document.file
    return is_rendered and not any(
        each.rule == rules.SCHEMA and each.origin.file == file for each in result.findings
    )


def _refused_contents(tree: SourceTree, findings: Sequence[Finding]) -> list[object]:
    """What the files with errors say. Comments and layout are no part of it, if the file can be parsed."""
    contents: list[object] = []
    for path in {each.origin.file for each in findings if each.severity == "error"}:
        if is_file(tree, path):
            try:
                contents.append(parse(tree.read(path)).documents)
            except YamlError:
                contents.append(tree.read(path))
    return contents


def _inherited(findings: Sequence[Finding], base: Sequence[Finding]) -> set[Finding]:
    """Each error of the base excuses one: in the same file if it can, or else in one that was renamed."""
    errors = [each for each in base if each.severity == "error"]
    known = Counter(key for each in errors for key in _keys(each))
    in_place = {(each.origin.file, key) for each in errors for key in _keys(each)}
    inherited = set()
    for finding in sorted(findings, key=lambda each: (each.origin.file, _keys(each)[0]) not in in_place):
        if finding.severity == "error" and all(known[key] > 0 for key in _keys(finding)):
            known.subtract(_keys(finding))
            inherited.add(finding)
    return inherited


def _excused(finding: Finding) -> Finding:
    help = "; ".join(filter(None, ("this change did not bring it", finding.help)))
    return replace(finding, severity="warning", help=help)


def _keys(finding: Finding) -> list[tuple[object, ...]]:
    return [(finding.rule, finding.message, finding.tenant, env) for env in finding.envs or (None,)]
