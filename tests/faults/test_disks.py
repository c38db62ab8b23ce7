"""Full and read-only disks, which are real mounts that only the command sees."""

import shlex
import subprocess

import pytest

from tests.faults.running import needs_linux, run
from tests.support.git import GitRepo
from tests.support.repo import Repo, files_below

UNSHARE = ["unshare", "--map-root-user", "--mount"]
pytestmark = [pytest.mark.slow, needs_linux]


@pytest.fixture(scope="module", autouse=True)
def _can_mount():
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this system gives no mount namespaces")


@pytest.fixture(scope="module")
def _committed(tmp_path_factory):
    repo = Repo.lab(tmp_path_factory.mktemp("committed") / "repo")
    repo.write(".gitignore", "rendered\n")
    repo.component("team", "first")
    assert repo.render().code == 0
    repo.component("team", "second")
    return GitRepo.of(repo)


@pytest.fixture
def changed(_committed, tmp_path):
    """A committed platform whose rendered output is out of date."""
    return _committed.copy(tmp_path)


def full(folder, spare_pages=1):
    """The folder as it is, on a disk with little room. What the command leaves there is copied back."""
    script = f"""
        folder={shlex.quote(str(folder))}; set -e
        mv "$folder" "$folder.before"; mkdir "$folder"
        mount -t tmpfs -o size=16m full "$folder"; cp -a "$folder.before/." "$folder"
        mount -o remount,size=$(($(df -k --output=used "$folder" | tail -1) + 4 * {spare_pages}))k "$folder"
        code=0; "$@" || code=$?
        cp -a "$folder" "$folder.after"; umount "$folder"; cp -a "$folder.after/." "$folder"; exit $code
    """
    return [*UNSHARE, "sh", "-c", script, "sh"]


def read_only(folder):
    script = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    return [*UNSHARE, "sh", "-c", script, folder]


DISKS = pytest.mark.parametrize(("disk", "words"), [(full, "No space left"), (read_only, "Read-only")])


@DISKS
def test_the_output(changed, disk, words):
    before = files_below(changed.out)
    result = run(changed, "render", "--out", changed.out, before=disk(changed.out))
    assert (result.code, result.out) == (3, "")
    assert f"{changed.out} cannot be written, and is as it was: {words}" in result.err
    assert files_below(changed.out) == before


def test_a_full_scratch_folder(changed, tmp_path):
    (scratch := tmp_path / "small").mkdir()
    result = run(changed, "check", before=full(scratch, 3), TMPDIR=str(scratch))
    assert (result.code, result.out, list(scratch.iterdir())) == (3, "", [])
    assert f"scratch files cannot be written in {scratch}: No space left" in result.err


@pytest.mark.parametrize(("disk", "words"), [(full, "has 0 MiB left"), (read_only, "Read-only")])
def test_the_cache(changed, tmp_path, disk, words):
    (cache := tmp_path / "cache").mkdir()
    before = [*disk(cache), "env", "PATH=", f"GPUPLANE_CACHE={cache}"]
    result = run(changed, "check", before=before)
    assert (result.code, result.out, list(cache.glob("*/.complete"))) == (3, "", [])
    assert f"could not be installed into {cache}" in result.err
    assert words in result.err


@DISKS
def test_git(changed, disk, words):
    tips = changed.tips()
    result = run(changed, "publish", "prod", "--push", before=disk(changed.root / ".git"))
    assert (result.code, result.out, changed.tips()) == (3, "", tips), result.err
    assert words in result.err
    changed.git("fsck", "--strict")
    changed.report("publish", "prod", "--push")


def test_checking_writes_nothing_to_the_repository(changed):
    assert run(changed, "check", "--base", "HEAD", before=read_only(changed.root)).code == 0


def test_a_report_that_cannot_be_written_is_no_pass(changed):
    result = run(changed, "check", before=["sh", "-c", 'exec "$@" > /dev/full', "sh"], PYTHONUNBUFFERED="")
    assert result.code == 3
    assert result.err == "error: standard output cannot be written: No space left on device\n"
