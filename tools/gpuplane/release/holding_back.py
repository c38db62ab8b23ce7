"""Makes the largest release that the gate accepts, when it refuses the platform's part of a request.

First only the files at fault stay as published: a tenant.yaml, with its tenant's Components, or a file in platform/
that takes something from published work. If that is not enough, the whole platform stays. The other tenants go ahead.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from gpuplane.load.components import load_components
from gpuplane.load.documents import declared_in
from gpuplane.model import rules
from gpuplane.model.findings import Finding, platform_errors
from gpuplane.model.release import Release
from gpuplane.model.tree import TENANT_FILE, is_file, walk
from gpuplane.release.candidate import ReleaseCandidate
from gpuplane.release.requests import PLATFORM, ReleaseRequest, as_published
from gpuplane.release.versions import ABSENT, STOPPED, Versions
from gpuplane.workspace.branches import EnvironmentBranches

_MISPLACED = (rules.WRONG_KIND, rules.WRONG_PLACE)


@dataclass
class HeldBack:
    """The parts of a request that stay as they are published."""

    tenants: set[str] = field(default_factory=set)
    """Their Components stay. One that has never been published is left out."""
    files: set[str] = field(default_factory=set)
    """The paths among the platform team's sources that stay. `PLATFORM` stands for all of them."""

    def __len__(self) -> int:
        return len(self.tenants) + len(self.files)


def largest_release(
    branches: EnvironmentBranches,
    request: ReleaseRequest,
    before: Release | None,
    make: Callable[[ReleaseRequest], ReleaseCandidate],
) -> tuple[ReleaseCandidate, HeldBack]:
    """Returns a candidate with the errors of all that it leaves out, or the refused one if nothing can be released."""
    first = candidate = make(request)
    # A rollback, or a move to a rewritten history, is never made in part.
    if before and not branches.repository.contains(request.platform, before.platform):
        return first, HeldBack()
    search, errors = _Search(branches, request, before), []
    while search.hold_more(candidate):
        errors += [finding for finding in candidate.findings if search.explains(finding)]
        candidate = make(search.request())
    if candidate.release is None:
        return first, HeldBack()
    return replace(candidate, findings=list(dict.fromkeys([*errors, *candidate.findings]))), search.held


class _Search:
    """Holds back more and more of a request."""

    def __init__(
        self, branches: EnvironmentBranches, request: ReleaseRequest, before: Release | None
    ) -> None:
        self._branches, self._request, self._before = branches, request, before
        self._published = before.tenants if before else {}
        self._wanted = branches.tree_at(request.platform, request.tenants, request.kept_files)
        self._misplaced: set[tuple[str, str]] = set()
        self._left_out: set[str] = set()
        self.held = HeldBack()

    def explains(self, finding: Finding) -> bool:
        """Says whether a finding is a reason why something is held back."""
        return finding.severity == "error" and finding.tenant in (None, *self.held.tenants)

    def hold_more(self, candidate: ReleaseCandidate) -> bool:
        """Holds back what a candidate's errors point at. Returns False if there is nothing more to hold back."""
        held, count = self.held, len(self.held)
        errors = [finding for finding in candidate.findings if finding.severity == "error"]
        at_fault = [self._file_at_fault(error) for error in platform_errors(errors)]
        for path in filter(None, at_fault):
            held.files.add(path)
            held.tenants.update(path.split("/")[1:2] if path.startswith("tenants/") else ())
        self._find_misplaced(candidate, errors)
        for name in self._maybe_renamed(candidate):
            held.tenants.add(name)
            held.files.add(_tenant_file(name))
        # Only a build that passes shows which tenants keep their components anyway.
        held.tenants.update(self._losing_components(candidate) if candidate.release else ())
        if candidate.release is None and len(held) == count and self._is_platform_new():
            held.files.add(PLATFORM)
            # Without their tenant.yaml, these may be half removed.
            held.tenants.update(
                name for name in self._published if not is_file(self._wanted, _tenant_file(name))
            )
        return len(held) > count

    def _is_platform_new(self) -> bool:
        before, request = self._before, self._request
        return bool(before and (before.platform, before.kept_files) != (request.platform, request.kept_files))

    def _file_at_fault(self, error: Finding) -> str | None:
        """Returns the file that can stay as published by itself to end an error, if the request changes it."""
        match (path := error.origin.file).split("/"):
            case ["tenants", name, *_] if name in self._published:
                path = _tenant_file(name)
                if name not in self._request.tenants:
                    return path
            case ["tenants", name, _, *_]:
                return _tenant_file(name)
            case ["platform", *_] if error.rule == rules.IN_USE:
                pass
            case _:
                return None
        if self._before is None:
            return None
        old = self._branches.repository.sources(self._before.commit_of(path))
        is_same = (
            is_file(self._wanted, path) and is_file(old, path) and old.read(path) == self._wanted.read(path)
        )
        return path if is_file(old, path) and not is_same else None

    def _find_misplaced(self, candidate: ReleaseCandidate, errors: Sequence[Finding]) -> None:
        """Notes the new folders that are left out, and the documents in them or in other wrong places."""
        refused = {*self.held.tenants, *(candidate.refused - candidate.sources.platform.tenants.keys())}
        self._left_out |= refused - self._published.keys()
        paths = {error.origin.file for error in errors if error.rule in _MISPLACED}
        paths.update(path for name in self._left_out for path, _ in walk(self._wanted, f"tenants/{name}"))
        self._misplaced.update(document for path in paths for document in declared_in(self._wanted, path))

    def _maybe_renamed(self, candidate: ReleaseCandidate) -> Iterator[str]:
        """Yields the tenants that look removed, but may only have moved to a place that is refused."""
        if not self._before or not (gone := self._published.keys() - self._request.tenants.keys()):
            return
        env, accepted = self._before.environment, candidate.sources.platform.tenants.items()
        taken = {tenant.namespace(env) for name, tenant in accepted if name not in self.held.tenants}
        misplaced = {name for kind, name in self._misplaced if kind == "Tenant"}
        has_new_tenant = self._left_out or misplaced - self._published.keys()
        held_files = b"".join(
            self._wanted.read(path) for path in self.held.files if is_file(self._wanted, path)
        )
        for tenant in gone:
            namespaces = self._published[tenant].namespaces
            is_named = tenant in misplaced or any(
                namespace.encode() in held_files for namespace in namespaces
            )
            if (has_new_tenant or is_named) and taken.isdisjoint(namespaces):
                yield tenant

    def _losing_components(self, candidate: ReleaseCandidate) -> Iterator[str]:
        """Yields the tenants with a component that looks removed, but may only have moved to such a place."""
        names = {name for kind, name in self._misplaced if kind == "Component"}
        if not (self._before and names):
            return
        versions = Versions(self._branches, self._before.environment, self._before.platform)
        for tenant, wanted in self._request.tenants.items():
            own = self._published.get(tenant)
            if own and own.commit != wanted.commit and tenant not in candidate.refused:
                sources = load_components(self._wanted, tenant, None)
                gone = names - sources.stopped - {component.name for component in sources.components}
                if any(versions.of(tenant, own, name) not in (ABSENT, STOPPED) for name in gone):
                    yield tenant

    def request(self) -> ReleaseRequest:
        """Returns the request without what is held back."""
        request, before, held = self._request, self._before, self.held
        tenants = {name: entry for name, entry in request.tenants.items() if name not in held.tenants}
        for name in held.tenants & self._published.keys():
            own = self._published[name]
            tenants[name] = replace(as_published(own), paused=request.tenants.get(name, own).paused)
        if before is None:
            return replace(request, tenants=tenants)
        if PLATFORM in held.files:
            tenants = {name: tenants.get(name) or as_published(own) for name, own in before.tenants.items()}
            request = replace(request, platform=before.platform, rolled_back=before.rolled_back)
            return replace(request, kept_files=before.kept_files, tenants=tenants)
        left_out = set(map(_tenant_file, held.tenants - self._published.keys()))
        kept = {path: commit for path, commit in request.kept_files.items() if path not in left_out}
        kept |= {path: before.commit_of(path) for path in held.files - left_out}
        return replace(request, kept_files=dict(sorted(kept.items())), tenants=tenants)


def _tenant_file(tenant: str) -> str:
    return f"tenants/{tenant}/{TENANT_FILE}"
