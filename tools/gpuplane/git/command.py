"""Runs the `git` program, for operations that need the user's own credentials and settings."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from gpuplane.model.errors import OutsideError

TIME_LIMIT_SECONDS = 600


def git(folder: Path, *arguments: str, stdin: str = "", settings: Mapping[str, str] = {}) -> str:
    """Runs git and returns its output. It never changes the index, or asks for a password without a terminal."""
    env = {**os.environ, "GIT_OPTIONAL_LOCKS": "0"} | ({} if os.isatty(0) else {"GIT_TERMINAL_PROMPT": "0"})
    options = [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
    try:
        result = subprocess.run(
            ["git", *options, *arguments],
            cwd=folder,
            env=env,
            input=stdin.encode(),
            capture_output=True,
            timeout=TIME_LIMIT_SECONDS,
        )
    except FileNotFoundError:
        raise OutsideError("git is needed for this, and is not on PATH") from None
    except subprocess.TimeoutExpired:
        raise OutsideError(f"git {arguments[0]} was stopped after {TIME_LIMIT_SECONDS} seconds") from None
    if result.returncode:
        raise OutsideError(f"git {arguments[0]} failed:\n{result.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(result.stdout)


def unignored_files(folder: Path) -> set[str]:
    """Returns the paths below a folder that git tracks or does not ignore.

    A folder outside any repository, or one that its repository ignores, counts as a repository of its own.
    """
    listing = ("ls-files", "-z", "--others", "--exclude-standard")
    is_inside = any((above / ".git").exists() for above in (folder.resolve(), *folder.resolve().parents))
    if not (listed := git(folder, *listing, "--cached") if is_inside else ""):
        with TemporaryDirectory(prefix="gpuplane-") as empty:
            git(Path(empty), "init", "--quiet", "--template=")
            listed = git(folder, f"--git-dir={empty}/.git", "--work-tree=.", *listing)
    return set(listed.split("\0")) - {""}
