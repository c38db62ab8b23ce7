"""The files that come with gpuplane for a user's repository, and where gpuplane itself came from."""

import json
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from gpuplane import __version__
from gpuplane.load.folder import FolderTree
from gpuplane.model.tree import walk

_PACKAGE = Path(__file__).parents[1]
_FOLDERS = ("components", "traits", "policies", ".github")
_NOT_FOR_USERS = (
    "*.expected.yaml",
    "policies/main_test.rego",
    "policies/rules/*/*_test.rego",
    "examples/refused-*",
    ".github/workflows/ci.yaml",
    ".github/requirements.txt",
    ".github/CODEOWNERS",
)


def shipped_tree() -> FolderTree:
    """A wheel has a copy of the shipped folders, and a checkout the originals."""
    return FolderTree(_PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1])


def shipped_files() -> dict[str, bytes]:
    """What `init --upgrade` keeps current."""
    tree = shipped_tree()
    paths = [*(path for folder in _FOLDERS for path, _ in walk(tree, folder)), "constraints.txt"]
    return {
        path: tree.read(path) for path in paths if not any(map(PurePosixPath(path).match, _NOT_FOR_USERS))
    }


def starter_files() -> dict[str, bytes]:
    """What is the user's own from the start."""
    tree = FolderTree(_PACKAGE)
    # Under its real name, a .gitignore would hide files from the build.
    return {
        path.removeprefix("starter/").replace("gitignore", ".gitignore"): tree.read(path)
        for path, _ in walk(tree, "starter")
    }


@dataclass(frozen=True)
class Installed:
    requirement: str
    """What pip takes to install the same gpuplane again."""
    local: Path | None = None
    """The wheel or folder on this machine that it came from."""


def installed_from() -> Installed:
    try:
        record = json.loads(distribution("gpuplane").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        return Installed(f"gpuplane @ {_PACKAGE.parents[1].as_uri()}", _PACKAGE.parents[1])
    if not record:
        return Installed(f"gpuplane=={__version__}")
    url, parts = record["url"], urlsplit(record["url"])
    if vcs := record.get("vcs_info"):
        return Installed(f"gpuplane @ {vcs['vcs']}+{url}@{vcs['commit_id']}")
    return Installed(f"gpuplane @ {url}", Path(unquote(parts.path)) if parts.scheme == "file" else None)
