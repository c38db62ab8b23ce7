"""What `--code` packs."""

import base64
import io
import os
import random
import subprocess
import tarfile

import pytest

from gpuplane.live.runs import code_secrets
from gpuplane.live.runs.code import pack
from gpuplane.model.errors import RefusalError, UsageError
from tests.support.git import git
from tests.support.repo import Repo, files_below

ODD_NAMES = (
    *(
        "a b.py",
        "-rf",
        "é.py",
        "e\u0301.py",
        "日本/語.txt",
        "new\nline",
        'quo"te',
        "back\\slash",
        "*",
        "$(x)",
    ),
    *(".hidden", "trailing ", "\x1b[2J", "caf\udce9", f"{'deep/' * 30}{'n' * 200}"),
)


@pytest.fixture(autouse=True)
def _without_user_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def folder_with(root, files):
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        Repo(root).write(name, content)
    return root


def committed(root, files):
    git(folder_with(root, files), "init", "--quiet", "--template=")
    git(root, "add", "--all", "--force")
    git(
        root,
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "--quiet",
        "--message=Start",
    )
    return root


def packed(folder):
    return b"".join(pack(folder).pieces(4096))


def entries(folder):
    with tarfile.open(fileobj=io.BytesIO(packed(folder))) as tar:
        return {entry.name: entry for entry in tar}


def unpacked(content, folder):
    """Unpacks as a run's first container does."""
    folder.mkdir()
    subprocess.run(["tar", "-xozf", "-", "-C", folder], input=content, check=True)
    return files_below(folder)


def test_the_files_are_those_on_disk_that_git_does_not_ignore(tmp_path):
    files = {
        ".gitignore": "*.pt\nout/\n",
        "edited.py": "old",
        "deleted.py": "",
        "forced.pt": "kept",
        "was/a": "",
    }
    root = committed(tmp_path / "code", files)
    (root / "deleted.py").unlink()
    (root / "was/a").unlink()
    (root / "was").rmdir()
    later = {
        "edited.py": "new",
        "src/new.py": "fresh",
        "was": "a folder",
        "big.pt": "",
        "out/log": "",
        "own": "",
    }
    folder_with(root, later | {".git/info/exclude": "own\n"})
    assert unpacked(packed(root), tmp_path / "out") == {
        ".gitignore": b"*.pt\nout/\n",
        "edited.py": b"new",
        "forced.pt": b"kept",
        "src/new.py": b"fresh",
        "was": b"a folder",
    }


def test_a_folder_of_a_clone_follows_the_rules_above_it(tmp_path):
    root = committed(tmp_path / "code", {".gitignore": "*.pt\nscratch/\n", "src/a.py": "", "other.py": ""})
    folder_with(root, {"src/b.py": "", "src/c.pt": "", "scratch/try.py": ""})
    assert list(entries(root / "src")) == ["a.py", "b.py"]
    assert list(entries(root / "scratch")) == ["try.py"]


def test_a_folder_outside_git_has_its_own_ignore_file_and_stays_outside(tmp_path):
    files = {".gitignore": b"\xef\xbb\xbf*.pt\r\n.venv/\r\n", "a.py": "", "b.pt": "", ".venv/lib": ""}
    root = folder_with(tmp_path / "code", files)
    assert list(entries(root)) == [".gitignore", "a.py"]
    assert files_below(root).keys() == files.keys()


@pytest.mark.parametrize("outer", [folder_with, committed])
def test_a_nested_clone_comes_with_its_files_and_without_its_history(tmp_path, outer):
    root = tmp_path / "code"
    inner = committed(root / "vendor/lib", {".gitignore": "build/\n", "lib.py": ""})
    folder_with(inner, {"new.py": "", "build/lib.so": ""})
    outer(root, {"a.py": ""})
    assert list(entries(root)) == [
        "a.py",
        *(f"vendor/lib/{name}" for name in (".gitignore", "lib.py", "new.py")),
    ]


def test_links_stay_links_and_bring_nothing_from_outside(tmp_path, caplog):
    root = folder_with(tmp_path / "code", {"src/a.py": ""})
    private = folder_with(tmp_path / "private", {"key": "secret"})
    links = {
        "broken": "nowhere",
        "file": "src/a.py",
        "folder": "src",
        "loop": "loop",
        "outside": str(private),
        "src/back": "../file",
        "src/up": "../../private",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    found = entries(root)
    assert {name: entry.linkname for name, entry in found.items()} == links | {"src/a.py": ""}
    assert all(found[name].issym() for name in links)
    assert caplog.messages[-1].endswith("what they lead to is not shipped: outside, src/up")


def test_a_tracked_folder_that_became_a_link_is_only_a_link(tmp_path):
    root = committed(tmp_path / "code", {"a.py": "", "data/sample.txt": "small"})
    (root / "data").rename(tmp_path / "elsewhere")
    (root / "data").symlink_to(tmp_path / "elsewhere")
    assert {name: entry.issym() for name, entry in entries(root).items()} == {"a.py": False, "data": True}


def test_any_user_can_read_the_files_and_scripts_stay_executable(tmp_path):
    modes = {"private": 0o600, "read-only": 0o444, "script": 0o700, "setuid": 0o4755}
    root = folder_with(tmp_path / "code", dict.fromkeys(modes, ""))
    for name, mode in modes.items():
        (root / name).chmod(mode)
    found = {name: entry.mode for name, entry in entries(root).items()}
    assert found == {"private": 0o664, "read-only": 0o664, "script": 0o775, "setuid": 0o775}


def test_the_digest_depends_on_the_files_alone(tmp_path):
    files = {"b.py": "b", "a/c.py": "c"}
    first, second = (
        committed(tmp_path / "one", files),
        folder_with(tmp_path / "two", dict(reversed(files.items()))),
    )
    os.utime(second / "b.py", (0, 0))
    digests = [pack(first).digest, pack(first).digest, pack(second).digest]
    assert len(set(digests)) == 1
    for change in (lambda path: path.write_text("B"), lambda path: path.chmod(0o755), os.unlink):
        change(second / "b.py")
        assert pack(second).digest not in digests
        digests.append(pack(second).digest)


@pytest.mark.parametrize("seed", range(8))
def test_random_folders_come_out_of_their_secrets_as_they_went_in(tmp_path, seed):
    rng = random.Random(seed)
    names = [f"{rng.choice(('', 'src/', 'é ', 'a/b/'))}{name}" for name in ODD_NAMES]
    files = {name: rng.randbytes(rng.choice((0, 1, 512, 100_000))) for name in names}
    root = tmp_path / "code"
    if seed % 2:
        committed(root, dict.fromkeys(rng.sample(names, 5), b"old"))
    archive = pack(folder_with(root, files))
    secrets = code_secrets.secrets_of(code_secrets.new_code(archive), archive, "nlp-dev")
    pieces = dict(piece for secret in secrets for piece in secret["data"].items())
    content = b"".join(base64.b64decode(pieces[key]) for key in sorted(pieces))
    assert unpacked(content, tmp_path / "out") == files


def test_too_much_is_refused_before_it_is_read_and_the_largest_files_are_named(tmp_path):
    root = folder_with(tmp_path / "code", {f"part-{size}": b"" for size in range(1, 8)})
    for size in range(1, 8):
        os.truncate(root / f"part-{size}", size * 2**27)
    with pytest.raises(RefusalError) as refusal:
        pack(root)
    assert str(refusal.value).splitlines() == [
        f"{root} has 7 files of 3.5 GiB, and --code takes up to 100,000 files and 1 GiB.",
        "The largest are: part-7 (896 MiB), part-6 (768 MiB), part-5 (640 MiB), part-4 (512 MiB), part-3 (384 MiB).",
        "Add what the run does not need to .gitignore.",
    ]


@pytest.mark.parametrize("files", [{}, {".gitignore": "*", "a.py": ""}])
def test_a_folder_with_nothing_to_ship_is_refused(tmp_path, files):
    with pytest.raises(UsageError, match="has no files, or git ignores all of them"):
        pack(folder_with(tmp_path / "code", files))
