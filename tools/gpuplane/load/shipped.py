"""Finds the files that gpuplane ships for a user's repository."""

from pathlib import Path, PurePosixPath

from gpuplane.load.folder import FolderTree
from gpuplane.model.tree import walk

_PACKAGE = Path(__file__).parents[1]
CHECKOUT = _PACKAGE.parents[1]
"""The top of gpuplane's own repository, where it runs from one."""
_FOLDERS = ("components", "traits", "policies", ".github")
_NOT_FOR_USERS = (
    "*.expected.yaml",
    "__pycache__/*",  # pip compiles the scripts of a type, as it does all Python in a wheel
    "policies/main_test.rego",
    "policies/rules/*/*_test.rego",
    "examples/refused-*",
    ".github/workflows/ci.yaml",
    ".github/requirements.txt",
    ".github/CODEOWNERS",
)


def shipped_tree() -> FolderTree:
    """Returns the tree with the shipped folders: a copy inside an installed wheel, or else the checkout."""
    return FolderTree(_PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else CHECKOUT)


def shipped_files() -> dict[str, bytes]:
    """Returns the files that `init --upgrade` keeps up to date."""
    tree = shipped_tree()
    paths = [*(path for folder in _FOLDERS for path, _ in walk(tree, folder)), "constraints.txt"]
    return {
        path: tree.read(path) for path in paths if not any(map(PurePosixPath(path).match, _NOT_FOR_USERS))
    }
