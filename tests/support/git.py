"""A platform repository under git with a bare remote, and what its branches hold."""

import io
import os
import shutil
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.support.repo import Repo

_WITHOUT_USER_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *arguments, check=True):
    env = os.environ | _WITHOUT_USER_SETTINGS
    done = subprocess.run(["git", *map(str, arguments)], cwd=folder, env=env, capture_output=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


@dataclass(frozen=True)
class GitRepo(Repo):
    remote: Path
    """The bare repository that is `origin`."""

    @classmethod
    def of(cls, repo, remote=None):
        """Commits a plain repository as `main`, and pushes it to a new remote, by default beside it."""
        result = cls(repo.root, remote or repo.root.with_name("remote.git"))
        git(repo.root, "init", "--quiet", "--template=", "--bare", "--initial-branch=main", result.remote)
        result.git("init", "--quiet", "--template=", "--initial-branch=main")
        result.git("remote", "add", "origin", result.remote)
        result._introduce()
        # Git writes big files into one pack. That is quicker to write, and to copy, than a file for each.
        result.git("-c", "core.bigFileThreshold=1", "add", "--all")
        result.merge("Start the platform")
        return result

    def clone(self, root, *options):
        self.git("clone", "--quiet", "--template=", *options, self.remote.as_uri(), root)
        result = GitRepo(root, self.remote)
        result._introduce()
        return result

    def copy(self, folder, name="repo"):
        """The repository and its remote as they are now, so that tests can share their set-up."""
        result = GitRepo(folder / name, folder / "remote.git")
        shutil.copytree(self.root, result.root, copy_function=shutil.copyfile)
        shutil.copytree(self.remote, result.remote, copy_function=shutil.copyfile)
        result.git("remote", "set-url", "origin", result.remote)
        return result

    def _introduce(self):
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.com")

    def git(self, *arguments):
        return git(self.root, *arguments).stdout.decode().strip()

    def remove(self, path):
        (shutil.rmtree if (self.root / path).is_dir() else Path.unlink)(self.root / path)

    def commit(self, message="Change the sources"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def merge(self, message="Change the sources"):
        """Commits everything and pushes it, as the merge of a pull request leaves things."""
        commit = self.commit(message)
        self.git("push", "--quiet", "origin", "main")
        return commit

    def tips(self):
        """The commit of every branch, here and on the remote."""
        listed = ("for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads")
        return {
            where: dict(line.split() for line in git(folder, *listed).stdout.decode().splitlines())
            for where, folder in (("local", self.root), ("remote", self.remote))
        }

    def files_at(self, ref, *, remote=False):
        archive = git(self.remote if remote else self.root, "archive", ref).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            return {each.name: tar.extractfile(each).read() for each in tar if each.isfile()}

    def release(self, env, *, remote=False):
        shown = git(self.remote if remote else self.root, "show", f"env/{env}:release.yaml")
        return yaml.load(shown.stdout, yaml.CSafeLoader)

    def workloads(self, env, tenant):
        """The content of a tenant's published components, by object name."""
        return {
            Path(path).stem: content
            for path, content in self.files_at(f"env/{env}").items()
            if f"/tenants/{tenant}/workloads/" in path and path.endswith(".yaml")
        }

    def edit_branch(self, branch, changes):
        """A commit by hand on a local branch. None removes a file."""
        other = GitRepo(self.root.with_name("by-hand"), self.remote)
        self.git("worktree", "add", "--quiet", other.root, branch)
        for path, content in changes.items():
            other.remove(path) if content is None else other.write(path, content)
        commit = other.commit("Edit by hand")
        self.git("worktree", "remove", other.root)
        return commit

    def accept(self, proposal):
        """Merges a pushed proposal as its pull request would, and fetches. False if the two conflict."""
        branch = f"env/{proposal.split('/')[1]}"
        other = self.clone(self.root.with_name("reviewer"), "--branch", branch)
        merged = git(other.root, "merge", "--no-ff", "--no-edit", f"origin/{proposal}", check=False)
        assert merged.returncode == 0 or b"CONFLICT" in merged.stdout, merged.stderr
        if merged.returncode == 0:
            other.git("push", "--quiet", "origin", branch)
            self.git("fetch", "--quiet", "origin", f"+{branch}:{branch}")
        shutil.rmtree(other.root)
        return merged.returncode == 0
