"""Runs `verify`: renders a release again from its `release.yaml`, and compares every byte."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gpuplane import __version__
from gpuplane.git.branches import environment_branch
from gpuplane.git.trees import GitTree, blob_id
from gpuplane.model import rules
from gpuplane.model.errors import OutsideError, RefusalError
from gpuplane.model.findings import Finding, Origin, listing
from gpuplane.model.manifests import SYNCED_FOLDERS
from gpuplane.model.release import RELEASE_FILE, PublishedState, Release
from gpuplane.model.rules import RuleId
from gpuplane.release.branch_files import synced_files
from gpuplane.release.candidate import ReleaseCandidate, make_release
from gpuplane.release.requests import commits_of, unchanged_request
from gpuplane.workspace.branches import EnvironmentBranches, digest_of

_READ_BY_ARGO_CD = (".yaml", ".yml", ".json", ".jsonnet")
_UNDO = "revert it, or change the sources; the next release undoes edits to generated files"


def verify(root: Path, env: str, ref: str | None) -> tuple[str, list[Finding]]:
    """Returns the commit that was verified, and its findings. `ref` names a proposal or an earlier commit."""
    branches = EnvironmentBranches(root)
    branches.complete()
    repository, tip = branches.repository, branches.tip(env)
    commit = branches.resolve(ref) if ref else tip
    if commit is None or (published := branches.at(env, commit, ref)) is None:
        branches.environment(env, branches.main())  # An unknown environment has its own error.
        raise RefusalError(f"{ref or environment_branch(env)} has no release to verify.")
    release, candidate = published.release, _rendered_again(branches, published.release)
    findings = list(_check_origin(branches, release, commit, tip))
    if candidate.release is None:
        return commit, findings + candidate.findings
    findings += _check_files(repository.files(commit), candidate, env)
    if replace(candidate.release, version=release.version) != release:
        findings.append(_finding(rules.EDITED, env, "this file does not match its commits", _UNDO))
        findings += [finding for finding in candidate.findings if finding.severity == "error"]
    if findings and release.version != __version__:
        message = (
            f"this release is from gpuplane {release.version}, and {__version__} may render it differently"
        )
        finding = _finding(rules.OTHER_VERSION, env, message, "verify it with that version")
        findings.append(replace(finding, severity="warning"))
    return commit, findings


def refuse_squashed_edits(branches: EnvironmentBranches, published: PublishedState) -> None:
    """Raises RefusalError if an edit is part of a release's own commit, where it would pass for published."""
    release, files = published.release, branches.repository.files(published.commit)
    if release.digest in (None, digest_of(files)):
        return
    # Files that gpuplane does not manage change the digest too.
    candidate, env = _rendered_again(branches, release), release.environment
    if edited := [finding.origin.file for finding in _check_files(files, candidate, env)]:
        raise RefusalError(
            f"an edit by hand is part of the release {(published.commit or '')[:12]} of {env}: {listing(edited, 3)}.\n"
            f"Undo the edit in a new commit on {environment_branch(env)}, and make the change in the sources."
        )


def _rendered_again(branches: EnvironmentBranches, release: Release) -> ReleaseCandidate:
    env, tip = release.environment, release.previous
    request, previous = unchanged_request(release), branches.at(env, tip)
    return make_release(branches, env, request, previous, tip, release.date, everything=True)


def _finding(rule: RuleId, env: str, message: str, help: str, path: str = RELEASE_FILE) -> Finding:
    return Finding(rule, message, Origin(path), help, "error", (env,))


def _check_origin(
    branches: EnvironmentBranches, release: Release, commit: str, tip: str | None
) -> Iterator[Finding]:
    """Checks that a release was built on the one that it replaces, and from commits on the main branch."""
    repository, env = branches.repository, release.environment
    is_proposal = tip is not None and not repository.contains(tip, commit)
    if _is_stale(branches, release, commit) or (is_proposal and _is_stale(branches, release, tip)):
        message = f"this release was not built on the one that it replaces on {environment_branch(env)}"
        yield _finding(rules.STALE_RELEASE, env, message, "run the command that made it again")
    if is_proposal:
        base = repository.files(repository.merge_base(commit, tip or commit))
        for path in base.differences(repository.files(commit)):
            if path != RELEASE_FILE and path.partition("/")[0] not in SYNCED_FOLDERS:
                message = "a proposal may change only what gpuplane generates"
                yield _finding(rules.EDITED, env, message, "propose this file by itself", path)
    unreached = [repository.not_reached(main, commits_of(release)) for main in branches.reviewed_tips()]
    if unreviewed := set.intersection(*unreached):
        message = f"commit {min(unreviewed)[:12]} is not on the main branch"
        yield _finding(rules.UNREVIEWED_COMMIT, env, message, "fetch the main branch, or merge the commit")


def _is_stale(branches: EnvironmentBranches, release: Release, tip: str | None) -> bool:
    """Returns whether the branch at `tip` has had another release since the commit that this one was built on."""
    env = release.environment
    built_on = branches.at(env, release.previous)
    for commit, _ in branches.repository.first_parents(tip):
        if commit == release.previous:
            break
        try:
            found = branches.at(env, commit)
        except OutsideError:
            continue  # This commit's release.yaml is damaged, and a later commit reverted that.
        if found and found.release not in (release, built_on and built_on.release):
            return True
    return False


def _check_files(actual: GitTree, candidate: ReleaseCandidate, env: str) -> Iterator[Finding]:
    """Compares the files on the branch with those that were rendered again."""
    found = dict(synced_files(actual, None))
    for path in sorted(found.keys() | candidate.files.keys()):
        if path not in found:
            yield _finding(rules.EDITED, env, "this generated file was removed", _UNDO, path)
        elif path not in candidate.files:
            if path.endswith(_READ_BY_ARGO_CD):
                message = "this file is not from the sources, and Argo CD would apply it"
                help = "remove it, or move it out of the synced folders"
                yield _finding(rules.EDITED, env, message, help, path)
        elif blob_id(candidate.files[path]) != found[path]:
            yield _finding(rules.EDITED, env, "this file differs from what its sources render", _UNDO, path)
