"""A damaged program in the cache is installed again, and one on PATH never lets the gate pass."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from gpuplane.engines import programs
from gpuplane.engines.programs import engine, locate, read_pins
from gpuplane.model.errors import OutsideError
from tests.support.repo import PROJECT

CUE = read_pins(PROJECT / "tools/gpuplane/engines/programs.toml")["cue"]


def overwrite(path):
    with path.open("r+b") as file:
        file.write(b"garbage")


DAMAGE = {
    "truncated": lambda path: os.truncate(path, 4096),
    "overwritten": overwrite,
    "not-executable": lambda path: path.chmod(0o644),
    "removed": lambda path: path.unlink(),
    "no-marker": lambda path: (path.parents[1] / ".complete").unlink(),
    "no-record": lambda path: shutil.rmtree(path.parents[1] / "conda-meta"),
}


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """The path of cue in a copy of the cache."""
    monkeypatch.setenv("PATH", "")
    real = locate.__wrapped__(CUE).parents[1]
    with suppress(FileNotFoundError):
        shutil.copytree(real.with_name("index"), tmp_path / "cache/index")
    monkeypatch.setenv("GPUPLANE_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(real, tmp_path / "cache" / real.name) / "bin/cue"


@pytest.fixture
def offline(monkeypatch):
    def install(*_):
        raise ConnectionError("no route to the channel")

    monkeypatch.setattr(programs, "_install", install)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_program_is_never_used(cached, offline, damage):
    DAMAGE[damage](cached)
    with pytest.raises(OutsideError, match=r"could not be installed.*no route to the channel"):
        locate.__wrapped__(CUE)


def test_a_cache_that_was_restored_with_other_dates_is_used(cached, offline):
    os.utime(cached.parents[1] / ".complete", (0, 0))
    assert locate.__wrapped__(CUE) == cached


def test_the_installer_never_runs_in_a_process_that_forks_later(cached, monkeypatch, tmp_path):
    monkeypatch.setattr(programs, "_install", lambda *_: (tmp_path / "pid").write_text(str(os.getpid())))
    DAMAGE["no-marker"](cached)
    assert locate.__wrapped__(CUE) == cached
    assert int((tmp_path / "pid").read_text()) != os.getpid()


@pytest.mark.slow
def test_it_is_installed_again_also_where_the_unpacked_package_shares_the_damage(cached):
    sound = cached.read_bytes()
    [record] = cached.parents[1].glob("conda-meta/cue-*.json")
    unpacked = Path(json.loads(record.read_bytes())["extracted_package_dir"])
    package = cached.parents[2] / "packages" / unpacked.name
    shutil.copytree(unpacked, package)
    shutil.copy(unpacked.with_name(f"{unpacked.name}.lock"), package.parent)
    cached.unlink()
    cached.hardlink_to(package / "bin/cue")
    DAMAGE["truncated"](cached)
    assert locate.__wrapped__(CUE).read_bytes() == sound


@pytest.mark.parametrize("name", ["cue", "opa"])
def test_a_program_that_answers_nothing_is_no_pass(lab, tmp_path, name):
    lab.component("team", "job")
    (folder := tmp_path / "bin").mkdir()
    (folder / name).write_text(f'#!/bin/sh\n[ "$1" = version ] && exec "{engine(name)}" version\nexit 0\n')
    (folder / name).chmod(0o755)
    result = lab.spawn("check", PATH=str(folder))
    assert (result.code, result.out) == (3, "")
    assert name in result.err
    assert "bug in gpuplane" not in result.err
