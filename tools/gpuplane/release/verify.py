"""`verify`: replaying a release from its `release.yaml`, and comparing every byte."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gpuplane import __version__
from gpuplane.git.branches import environment_branch
from gpuplane.git.trees import GitTree, blob_id
from gpuplane.model import rules
from gpuplane.model.errors import OutsideError, RefusalError
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.manifests import SYNCED_FOLDERS
from gpuplane.model.release import RELEASE_FILE, Release
from gpuplane.model.rules import RuleId, Severity
from gpuplane.release.branch_files import synced_files
from gpuplane.release.candidate import ReleaseCandidate, make_release
from gpuplane.release.requests import ReleaseRequest, commits_of, unchanged
from gpuplane.workspace.branches import EnvironmentBranches

_READ_BY_ARGO_CD = (".yaml", ".yml", ".json", ".jsonnet")
_UNDO = "revert it, or change the sources; the next release undoes edits to generated files"


def verify(root: Path, env: str, ref: str | None) -> tuple[str, list[Finding]]:
    """The commit that was verified, and what is wrong with it. `ref` is a proposal, or an earlier commit."""
    environments = EnvironmentBranches(root)
    environments.branches.complete()
    repository, tip = environments.repository, environments.tip(env)
    commit = environments.branches.resolve(ref) if ref else tip
    if commit is None or (released := environments.at(env, commit, ref)) is None:
        environments.environment(env, environments.main())
        raise RefusalError(f"{ref or environment_branch(env)} holds no release to verify.")
    release = released.release
    previous = environments.at(env, release.previous)
    tenants = {name: unchanged(entry) for name, entry in release.tenants.items()}
    request = ReleaseRequest(release.platform, tenants, release.paused)
    candidate = make_release(
        repository, env, request, previous, release.previous, release.date, everything=True
    )

    findings = list(_provenance(environments, release, commit, tip))
    if candidate.release is None:
        return commit, findings + candidate.findings
    findings += _differences(repository.files(commit), candidate, env)
    if replace(candidate.release, version=release.version) != release:
        findings.append(_finding(rules.EDITED, "this is not what its commits give", RELEASE_FILE, env, _UNDO))
        findings += [finding for finding in candidate.findings if finding.severity == "error"]
    if findings and release.version != __version__:
        message = (
            f"this release is from gpuplane {release.version}, and {__version__} may render it differently"
        )
        findings.append(
            _finding(
                rules.OTHER_VERSION, message, RELEASE_FILE, env, "verify it with that version", "warning"
            )
        )
    return commit, findings


def _finding(
    rule: RuleId, message: str, path: str, env: str, help: str, severity: Severity = "error"
) -> Finding:
    return Finding(rule, message, Origin(path), help, severity, (env,))


def _provenance(
    environments: EnvironmentBranches, release: Release, commit: str, tip: str | None
) -> Iterator[Finding]:
    repository, env = environments.repository, release.environment
    is_proposal = tip is not None and not repository.contains(tip, commit)
    if any(_displaces(environments, release, each) for each in (commit, *([tip] if is_proposal else []))):
        message = f"this release was not built on the one that it replaces on {environment_branch(env)}"
        yield _finding(rules.STALE_RELEASE, message, RELEASE_FILE, env, "run the command that made it again")
    if is_proposal:
        base = repository.files(repository.merge_base(commit, tip or commit))
        for path in base.differences(repository.files(commit)):
            if path != RELEASE_FILE and path.partition("/")[0] not in SYNCED_FOLDERS:
                message = "a proposal may change only what gpuplane generates"
                yield _finding(rules.EDITED, message, path, env, "propose this file by itself")
    unreached = [
        repository.not_reached(each, commits_of(release)) for each in environments.branches.main_tips()
    ]
    if unreached and (strays := set.intersection(*unreached)):
        message = f"commit {min(strays)[:12]} is not on the main branch"
        yield _finding(
            rules.UNREVIEWED_COMMIT, message, RELEASE_FILE, env, "fetch the main branch, or merge the commit"
        )


def _displaces(environments: EnvironmentBranches, release: Release, tip: str | None) -> bool:
    """Whether a branch has had any other release since the commit that this one was built on."""
    env = release.environment
    built_on = environments.at(env, release.previous)
    for commit, _ in environments.repository.first_parents(tip):
        if commit == release.previous:
            break
        try:
            found = environments.at(env, commit)
        except OutsideError:
            continue  # Damage that has since been reverted.
        if found and found.release not in (release, built_on and built_on.release):
            return True
    return False


def _differences(actual: GitTree, candidate: ReleaseCandidate, env: str) -> Iterator[Finding]:
    found = dict(synced_files(actual, None))
    for path in sorted(found.keys() | candidate.files.keys()):
        if path not in found:
            yield _finding(rules.EDITED, "this generated file was removed", path, env, _UNDO)
        elif path not in candidate.files:
            if path.endswith(_READ_BY_ARGO_CD):
                message = "this file is not from the sources, and Argo CD would apply it"
                yield _finding(
                    rules.EDITED, message, path, env, "remove it, or move it out of the synced folders"
                )
        elif blob_id(candidate.files[path]) != found[path]:
            yield _finding(rules.EDITED, "this file differs from what its sources render", path, env, _UNDO)
