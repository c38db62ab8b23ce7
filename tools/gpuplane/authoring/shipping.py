"""Lists the files that gpuplane keeps up to date in a user's repository, and writes its record of them."""

import json
import re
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
"""Records git's id of each file as it was shipped, so that an upgrade can find the local edits."""
REQUIREMENTS = ".github/requirements.txt"


def blob_ids(files: dict[str, bytes]) -> dict[str, str]:
    return {path: blob_id(content) for path, content in files.items()}


def record_of(ids: dict[str, str]) -> bytes:
    """Returns the content of the record for these blob ids."""
    record = {"gpuplane": __version__, "files": dict(sorted(ids.items()))}
    return json.dumps(record, indent=2).encode() + b"\n"


def current_files(source: str | None) -> tuple[dict[str, bytes], list[str]]:
    """Returns the shipped files and notes for the user.

    The files include those with which the workflows install this same gpuplane, or `source` if it is given.
    """
    files = shipped_files()
    requirement, local = (source, None) if source else installed_from()
    if local and local.is_file():
        # No runner could reach it here, so it goes into the repository.
        requirement = f"./.github/{local.name}"
        files[requirement.removeprefix("./")] = local.read_bytes()
    elif local and (origin := origin_of(local)) and origin[1]:
        url = re.sub(r"^([^/:]+@[^/:]+):", r"ssh://\1/", origin[0])
        url = url if "://" in url else (local / url).resolve().as_uri()
        requirement = f"gpuplane @ git+{url}@{origin[1]}"
    if not requirement.isprintable():
        raise UsageError("--source must be one line")
    files[REQUIREMENTS] = f"# Where the workflows get gpuplane {__version__}.\n{requirement}\n".encode()
    unreachable = (
        f"gpuplane is installed from a local path. For GitHub's workflows, put its URL in {REQUIREMENTS}."
    )
    return files, [] if is_reachable(files[REQUIREMENTS]) else [unreachable]


def is_reachable(requirements: bytes) -> bool:
    """Returns whether another machine could install these requirements."""
    return b"file://" not in requirements


def starter_files(preset: str | None = None) -> dict[str, bytes]:
    """Returns the files that `init` writes once, and that then belong to the user. A preset's replace the starter's."""
    tree = FolderTree(Path(__file__).parent)
    # Under its real name, a .gitignore would hide files from the build.
    return {
        path.removeprefix(f"{folder}/").replace("gitignore", ".gitignore"): tree.read(path)
        for folder in (["starter", f"presets/{preset}"] if preset else ["starter"])
        for path, _ in walk(tree, folder)
    }


def installed_from() -> tuple[str, Path | None]:
    """Returns the requirement that installs this same gpuplane, and the local wheel or folder that it came from."""
    try:
        record = json.loads(distribution("gpuplane").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        return f"gpuplane @ {CHECKOUT.as_uri()}", CHECKOUT
    if not record:
        return f"gpuplane=={__version__}", None
    url, parts = record["url"], urlsplit(record["url"])
    if vcs := record.get("vcs_info"):
        return f"gpuplane @ {vcs['vcs']}+{url}@{vcs['commit_id']}", None
    return f"gpuplane @ {url}", Path(unquote(parts.path)) if parts.scheme == "file" else None
