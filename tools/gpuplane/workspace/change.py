"""Checks a change to the sources: finds the tenants that it can affect, and the errors that it introduces."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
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
from gpuplane.model.tree import TENANT_FILE, SourceTree, is_file
from gpuplane.pipeline.build import build
from gpuplane.pipeline.results import Build
from gpuplane.pipeline.sources import Sources, read_sources
from gpuplane.workspace.branches import EnvironmentBranches
from gpuplane.workspace.checkout import open_branches, warn_of_sparse_checkout
from gpuplane.workspace.codeowners import check_codeowners
from gpuplane.workspace.reach import affected_tenants


class Change:
    """The sources before and after a change, and the paths that differ."""

    def __init__(
        self, base: SourceTree, tree: SourceTree, paths: Collection[str], branches: EnvironmentBranches | None
    ) -> None:
        self._base, self.paths, self.branches = base, sorted(paths), branches
        owners = {owner for path in self.paths if (owner := owner_of(path)) is not None}
        self.edited_tenants = frozenset(owners - {""})
        """The tenants whose Components changed."""
        self._edits_platform = "" in owners
        self._seen: ValidTenantFiles | None = {} if self._edits_platform else None
        self.after = read_sources(tree, self._seen)

    @classmethod
    def since(cls, root: Path, base: str) -> "Change":
        """Returns the working copy's change since it left `base`. Later commits on `base` are not part of it."""
        branches = EnvironmentBranches(root)
        branches.complete()
        warn_of_sparse_checkout(branches)
        repository = branches.repository
        commit, head = branches.resolve(base), repository.find("HEAD")
        start = (head and repository.merge_base(commit, head)) or commit
        return cls(repository.sources(start), FolderTree(root), repository.changed_since(start), branches)

    @classmethod
    def drafted(cls, root: Path, files: Mapping[str, bytes | None]) -> "Change":
        """Returns the change that writing these files to the working copy would make."""
        return cls(FolderTree(root), OverlayTree(FolderTree(root), files), files, open_branches(root))

    @cached_property
    def before(self) -> Sources:
        """Returns the base's sources. They are read on first use, as a change that passes often needs none."""
        if self._edits_platform:
            return read_sources(self._base, self._seen)
        return replace(self.after, tree=self._base)

    @cached_property
    def scope(self) -> frozenset[str] | None:
        """Returns the only tenants whose files or findings can differ, or None if any tenant's can."""
        if not self._edits_platform:
            return self.edited_tenants
        edited = [path.split("/") for path in self.paths if owner_of(path) == ""]
        if any(parts[:1] + parts[2:] != ["tenants", TENANT_FILE] for parts in edited):
            return None
        affected = affected_tenants(self.before, self.after, {parts[1] for parts in edited})
        return None if affected is None else affected | self.edited_tenants

    def base_environments(self, envs: Sequence[str]) -> list[str]:
        """Lists those of `envs` that the base has too, or all of the base's if none is given."""
        return [name for name in self.before.environments() if not envs or name in envs]

    def build(
        self, sources: Sources, envs: Sequence[str], today: date, with_files: bool, opa_url: str | None = None
    ) -> Build:
        """Builds the tenants in `scope` from `before` or `after`, against what is published."""
        result = build(
            sources,
            self.branches.published(envs) if self.branches else dict.fromkeys(envs),
            today,
            tenants=self.scope,
            with_shared=self._edits_platform,
            with_files=with_files,
            opa_url=opa_url,
        )
        return replace(result, findings=result.findings + check_codeowners(sources))

    def downgrade_existing_errors(self, result: Build, base: Build) -> list[Finding]:
        """Returns the findings of `result`, with the errors that the base has too turned into warnings.

        An error stays one if it kept the gate from checking the change.
        """
        platform_unchecked = self._edits_platform and has_errors(self.after.findings)
        if not result.complete or platform_unchecked or result.unchecked & self.edited_tenants:
            return list(result.findings)
        refused = {finding.tenant for finding in result.findings if finding.severity == "error"}
        unchecked = {name for name in self.edited_tenants & refused if self._has_unchecked_edit(name, result)}
        candidates = [
            finding
            for finding in result.findings
            if finding.tenant not in unchecked
            and not (finding.rule == rules.STALE_CODEOWNERS and finding.origin.file in self.paths)
        ]
        existing = _existing_errors(candidates, base.findings)
        return [_as_warning(finding) if finding in existing else finding for finding in result.findings]

    def _has_unchecked_edit(self, tenant: str, result: Build) -> bool:
        """Returns whether an error stopped one of a tenant's edited components before it reached the policies."""
        old = load_components(self.before.tree, tenant, self.before.platform.environment_names)
        new = load_components(self.after.tree, tenant, self.after.platform.environment_names)
        unreadable = _contents_with_errors(self.before.tree, old.findings)
        if any(content not in unreadable for content in _contents_with_errors(self.after.tree, new.findings)):
            return True
        known = {(component.env, component.run_name) for component in old.components}
        edited = (
            component for component in new.components if (component.env, component.run_name) not in known
        )
        return not all(
            _reached_policies(component, result) for component in edited if component.env in result.files
        )


def check_change(change: Change, envs: Sequence[str], today: date, *, opa_url: str | None = None) -> Build:
    """Builds a change, and fails only on the errors that it introduces. The base is built only after an error."""
    with_files = bool(change.edited_tenants)
    result = change.build(change.after, change.after.environments(envs), today, with_files, opa_url)
    if result.passed:
        return result
    base = change.build(
        change.before, change.base_environments(envs), today, with_files=False, opa_url=opa_url
    )
    return replace(result, findings=change.downgrade_existing_errors(result, base))


def _reached_policies(component: Component, result: Build) -> bool:
    """Returns whether a component was rendered and passed the schema check."""
    names = (f"/{component.name}.yaml", f"/{component.run_name}.yaml")
    is_rendered = any(
        path.endswith(names) and place_of(path)[1:] == (component.tenant, True)
        for path in result.files[component.env]
    )
    invalid = (finding.origin.file for finding in result.findings if finding.rule == rules.SCHEMA)
    return is_rendered and component.document.file not in invalid


def _contents_with_errors(tree: SourceTree, findings: Sequence[Finding]) -> list[object]:
    """Returns the content of each file with an error. It is parsed if possible, to ignore comments and layout."""
    contents: list[object] = []
    for path in {finding.origin.file for finding in findings if finding.severity == "error"}:
        if is_file(tree, path):
            try:
                contents.append(parse(tree.read(path)).documents)
            except YamlError:
                contents.append(tree.read(path))
    return contents


def _existing_errors(findings: Sequence[Finding], base: Sequence[Finding]) -> set[Finding]:
    """Returns the errors that the base has too.

    Each error of the base matches only one: in the same file if possible, or else in one that was renamed.
    """
    errors = [finding for finding in base if finding.severity == "error"]
    known = Counter(key for error in errors for key in _keys(error))
    in_place = {(error.origin.file, key) for error in errors for key in _keys(error)}
    existing = set()
    for finding in sorted(findings, key=lambda found: (found.origin.file, _keys(found)[0]) not in in_place):
        if finding.severity == "error" and all(known[key] > 0 for key in _keys(finding)):
            known.subtract(_keys(finding))
            existing.add(finding)
    return existing


def _as_warning(finding: Finding) -> Finding:
    help = "; ".join(filter(None, ("this error already exists on the base branch", finding.help)))
    return replace(finding, severity="warning", help=help)


def _keys(finding: Finding) -> list[tuple[object, ...]]:
    """Returns what identifies a finding in each of its environments, wherever its line or file moves."""
    return [(finding.rule, finding.message, finding.tenant, env) for env in finding.envs or (None,)]
