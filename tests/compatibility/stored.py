"""The repository that gpuplane 9ea1f36 made, and the runs and volumes that its branches hold.

make_bundle.py shows its history. It ends in this state:

    main      has a fix for audio's refused service, which is not published yet
    dev       refused audio, and has nlp rolled back and paused
    staging   is rolled back as a whole and paused, which withdrew the tenant speech
    prod      has an open proposal, promote/prod/all

In all three, the tenant legacy was removed, and nlp's volume scratch was left behind.
"""

from pathlib import Path

import yaml

from tests.release.small import ENVS
from tests.support.git import GitRepo, git

BUNDLE = Path(__file__).with_name("9ea1f36.bundle")
PROPOSAL = "promote/prod/all"
# These runs are in the sources, and a pause or the open proposal has kept them from these environments.
WAITING = ["staging/nlp/distil", "prod/nlp/distil", "prod/vision/segment"]


def unpack(folder):
    """Returns a clone with every branch, and a remote of its own."""
    remote = folder / "remote.git"
    git(folder, "clone", "--quiet", "--template=", "--bare", BUNDLE, remote)
    repo = GitRepo(folder, remote).clone(folder / "repo", "--branch", "main")
    repo.git("fetch", "--quiet", "origin", "refs/heads/env/*:refs/heads/env/*")
    return repo


def upgrade(repo):
    """Runs `init --upgrade` and merges the result, without publishing it. Returns the command's report."""
    report = repo.report("init", "--upgrade", "--yes")
    repo.merge("Upgrade gpuplane")
    return report


def lasting_work(repo):
    """Returns what must outlast any upgrade, as the remote has it, by `ENV/TENANT/COMPONENT`.

    That is the path and bytes of each run and volume, and the records of what was left in the cluster.
    It is read without gpuplane's code.
    """
    work = {}
    for env in ENVS:
        files = repo.files_at(f"env/{env}", remote=True)
        release = yaml.load(files["release.yaml"], yaml.CSafeLoader)
        for tenant, entry in release["tenants"].items():
            for component, place in entry.get("runs", {}).items():
                cluster, name = place.split("/")
                path = f"clusters/{cluster}/tenants/{tenant}/workloads/{name}.yaml"
                work[f"{env}/{tenant}/{component}"] = path, files[path]
            for volume in entry.get("leftBehind", ()):
                work[f"{env}/{tenant}/{volume['metadata']['name']} (left behind)"] = volume
        for path, content in files.items():
            if b"\nkind: PersistentVolumeClaim\n" in content:
                work[f"{env}/{Path(path).parts[3]}/{Path(path).stem}"] = path, content
        for namespace, tenant in release.get("removed", {}).items():
            work[f"{env}/{tenant} (removed)"] = namespace
    return work


def assert_kept(before, repo, added=()):
    """Checks that all of `before` is published unchanged, and that `added` names all that is new."""
    now = lasting_work(repo)
    assert {name: now.get(name) for name in before} == before
    assert now.keys() - before.keys() == set(added)


def release_everywhere(repo):
    """Ends the pauses, and releases the main branch to every environment."""
    repo.report("publish", "dev", "--push", "--resume")
    repo.report("promote", "staging", "--push")
    repo.report("promote", "prod", "--push")
    assert repo.accept(PROPOSAL)


def differences(repo, env, *options):
    """Verifies an old release, and returns the files that this version renders differently."""
    findings = repo.run("verify", env, *options, "--format", "json").findings
    assert {finding["rule"] for finding in findings} == {"edited", "other-version"}
    changed = [finding for finding in findings if finding["rule"] == "edited"]
    assert {finding["message"] for finding in changed} == {"this file differs from what its sources render"}
    return [finding["file"] for finding in changed]
