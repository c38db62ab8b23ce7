"""The git repository in which a history is played, and the `gpuplane` command run on it."""

import io
import json
import shutil
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pygit2
import yaml
from pygit2.enums import CheckoutStrategy, FileMode

import gpuplane
from gpuplane.cli.main import main
from tests.release.histories.branch import Branch, read_branch
from tests.release.histories.documents import content
from tests.release.histories.sources import TEMPLATES

_MAIN = "refs/heads/main"
_TYPES = ("_lib", "training-job", "inference-service", "volume")
_KINDS = ("Job", "Deployment", "PodDisruptionBudget", "Service", "PersistentVolumeClaim")
_RULES = ("registries.rego", "priority_grants.rego")


@cache
def catalogue(is_whole):
    """The catalogue and policies of the gpuplane under test: all of them, or the few that a history needs."""
    project, files = Path(gpuplane.__file__).parents[2], {}
    for folder in ("components", "traits", "policies"):
        for file in sorted((project / folder).rglob("*")):
            path = file.relative_to(project).as_posix()
            if file.is_file() and not ("/examples/" in path or path.endswith("_test.rego")):
                files[path] = file.read_bytes()
    for path in TEMPLATES:
        files[path.replace("template.jsonnet", "first.libsonnet")] = files.pop(path)
    if is_whole:
        return files
    kinds = [kind for kind in yaml.safe_load(files["components/kinds.yaml"]) if kind["kind"] in _KINDS]
    folders = (*(f"components/{name}/" for name in _TYPES), "policies/lib/", "policies/main.rego")
    needed = {path: text for path, text in files.items() if path.startswith(folders) or path.endswith(_RULES)}
    return needed | {"components/kinds.yaml": yaml.safe_dump(kinds).encode()}


@dataclass(frozen=True)
class Outcome:
    code: int
    report: dict
    """What the command printed as JSON, if anything."""
    err: str

    @property
    def errors(self):
        return [finding for finding in self.report.get("findings", ()) if finding["severity"] == "error"]

    def __str__(self):
        errors = [f"{error['rule']} at {error['file']}: {error['message']}" for error in self.errors]
        return "; ".join(
            filter(None, (f"exit {self.code}", self.report.get("status"), *errors, self.err.strip()))
        )


class Repository:
    """A clone in `folder`. If it has a remote, the main branch is always pushed, and so are releases."""

    def __init__(self, folder):
        self.folder, self.root = folder, folder / "repo"
        self.git = pygit2.Repository(self.root)
        self.remote = pygit2.Repository(folder / "remote.git") if (folder / "remote.git").exists() else None
        self._branches = {None: Branch()}

    @classmethod
    def create(cls, folder, *, is_whole):
        git = pygit2.init_repository(folder / "repo", initial_head="main")
        git.config["core.compression"] = 0
        if is_whole:
            pygit2.init_repository(folder / "remote.git", bare=True, initial_head="main")
            git.remotes.create("origin", str(folder / "remote.git"))
        repository = cls(folder)
        repository.advance(repository._commit(None, catalogue(is_whole), []))
        return repository

    def copy(self, folder):
        shutil.copytree(self.folder, folder, copy_function=shutil.copyfile)
        other = Repository(folder)
        if other.remote:
            other.git.remotes.set_url("origin", str(folder / "remote.git"))
        return other

    @property
    def head(self):
        return str(self.git.references[_MAIN].target)

    def commit(self, old, new, parents):
        """Stores a commit with the files `new`. Its first parent has the files `old`."""
        paths = (path for path in old.keys() | new.keys() if old.get(path) != new.get(path))
        changes = {path: content(new[path]) if path in new else None for path in paths}
        return self._commit(self.git[parents[0]].tree, changes, parents)

    def _commit(self, base, changes, parents):
        time = max((self.git[parent].commit_time for parent in parents), default=1_700_000_000) + 60
        author = pygit2.Signature("Test", "test@example.com", time, 0)
        tree = self._tree(base, changes) or self.git.TreeBuilder().write()
        return str(self.git.create_commit(None, author, author, "Change the sources\n", tree, parents))

    def _tree(self, base, changes):
        builder, folders = self.git.TreeBuilder(base) if base else self.git.TreeBuilder(), {}
        for path, text in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                folders.setdefault(name, {})[rest] = text
            elif text is None:
                builder.remove(name)
            else:
                builder.insert(name, self.git.create_blob(text), FileMode.BLOB)
        for name, below in folders.items():
            if tree := self._tree(builder.get(name) and base[name], below):
                builder.insert(name, tree, FileMode.TREE)
            else:
                builder.remove(name)
        return builder.write() if len(builder) else None

    def advance(self, commit, branch="main"):
        """Moves a branch, as the merge of a pull request would."""
        self.git.references.create(f"refs/heads/{branch}", commit, force=True)
        if self.remote:
            self.git.remotes["origin"].push([f"refs/heads/{branch}"])

    def accept(self, env, proposal):
        """Merges a proposal into its environment's branch."""
        tips = self.tips()
        parents = [tips[f"env/{env}"], tips[proposal]]
        assert self.git.descendant_of(parents[1], parents[0]), "a proposal is not built on its branch"
        self.advance(self._commit(self.git[parents[1]].tree, {}, parents), f"env/{env}")

    def check_out(self):
        """Makes the working tree that of the main branch. Commits alone leave it behind."""
        self.git.checkout_head(strategy=CheckoutStrategy.FORCE | CheckoutStrategy.REMOVE_UNTRACKED)

    def tips(self):
        """The commit of every branch that Argo CD or a reviewer can see."""
        refs = _refs(self.remote or self.git)
        return {name.removeprefix("refs/heads/"): str(tip) for name, tip in refs.items()}

    def branch(self, env):
        tip = self.tips().get(f"env/{env}")
        if tip not in self._branches:
            self._branches[tip] = read_branch(self.git[tip].tree)
        return self._branches[tip]

    def moment(self):
        """Where every ref is now, for `back_at`."""
        return [(git, _refs(git)) for git in (self.git, self.remote) if git]

    @contextmanager
    def back_at(self, moment):
        """Puts every ref back for a while, to ask what a command would have said then."""
        now = self.moment()
        _restore(moment)
        try:
            yield
        finally:
            _restore(now)

    def run(self, *arguments):
        # No command starts in a working tree that was left without a platform.
        if not (self.root / "platform").exists():
            self.check_out()
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            try:
                code = main(["--repo", str(self.root), *arguments, "--format", "json"])
            except SystemExit as misuse:
                code = misuse.code
        return Outcome(code, json.loads(out.getvalue() or "{}"), err.getvalue())


def _refs(git):
    return {ref.name: ref.target for ref in git.references.iterator()}


def _restore(moment):
    for git, refs in moment:
        now = _refs(git)
        for name in now.keys() - refs.keys():
            git.references.delete(name)
        for name, target in refs.items() - now.items():
            git.references.create(name, target, force=True)
