"""The files that gpuplane keeps current in a user's repository, and its record of them."""

import json
import re
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gpuplane import __version__
from gpuplane.git.trees import blob_id
from gpuplane.git.working_copy import origin_of
from gpuplane.load.folder import FolderTree
from gpuplane.load.shipped import CHECKOUT, shipped_files
from gpuplane.model.errors import UsageError
from gpuplane.model.tree import walk

RECORD = ".gpuplane/shipped.json"
"""Git's id of each file as it was shipped, by which an upgrade tells local edits from its own changes."""
REQUIREMENTS = ".github/requirements.txt"


def blob_ids(files: dict[str, bytes]) -> dict[str, str]:
    return {path: blob_id(content) for path, content in files.items()}


def record_of(ids: dict[str, str]) -> bytes:
    record = {"gpuplane": __version__, "files": dict(sorted(ids.items()))}
    return json.dumps(record, indent=2).encode() + b"\n"


def current_files(source: str | None) -> tuple[dict[str, bytes], list[str]]:
    """The shipped files, with those by which the workflows install this very gpuplane; and notes for the user."""
    files, installed = shipped_files(), installed_from()
    requirement, local = source or installed.requirement, None if source else installed.local
    if local and local.is_file():
        # No runner could reach it here, so it goes into the repository.
        requirement = f"./.github/{local.name}"
        files[requirement.removeprefix("./")] = local.read_bytes()
    elif local and (origin := origin_of(local)) and origin[1]:
        url = re.sub(r"^([^/:]+@[^/:]+):", r"ssh://\1/", origin[0])
        requirement = (
            f"gpuplane @ git+{url if '://' in url else (local / url).resolve().as_uri()}@{origin[1]}"
        )
    if not requirement.isprintable():
        raise UsageError("--source must be one line")
    files[REQUIREMENTS] = f"# Where the workflows get gpuplane {__version__}.\n{requirement}\n".encode()
    unreachable = (
        f"gpuplane came from this machine. Before GitHub runs the workflows, put its URL into {REQUIREMENTS}."
    )
    return files, [] if is_reachable(files[REQUIREMENTS]) else [unreachable]


def is_reachable(requirements: bytes) -> bool:
    """Whether another machine could install from it."""
    return b"file://" not in requirements


def starter_files() -> dict[str, bytes]:
    """What is the user's own from the start."""
    tree = FolderTree(Path(__file__).parent)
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
        return Installed(f"gpuplane @ {CHECKOUT.as_uri()}", CHECKOUT)
    if not record:
        return Installed(f"gpuplane=={__version__}")
    url, parts = record["url"], urlsplit(record["url"])
    if vcs := record.get("vcs_info"):
        return Installed(f"gpuplane @ {vcs['vcs']}+{url}@{vcs['commit_id']}")
    return Installed(f"gpuplane @ {url}", Path(unquote(parts.path)) if parts.scheme == "file" else None)
