import pytest

from gpuplane.engines.programs import engine

pytest.register_assert_rewrite("tests.cli.run.dry_runs")


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    """The empty folder in which the user types. They have no kubeconfig, and a cache of their own."""
    for name in ("cue", "opa"):
        engine(name)  # This process remembers where they are, so they are not installed into that cache.
    (folder := tmp_path / "desk").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.setenv("GPUPLANE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("GPUPLANE_REPO", raising=False)
    return folder


@pytest.fixture
def shared(_submitting):
    """Like `submitting`, for a test that changes nothing in it."""
    return _submitting
