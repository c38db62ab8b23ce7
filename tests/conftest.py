import gc
import os

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.release.small import allow_submit, publish, small_platform  # noqa: E402
from tests.support.engines import reuse_answers  # noqa: E402
from tests.support.repo import Repo  # noqa: E402
from tests.testbed import processes  # noqa: E402


def pytest_addoption(parser):
    parser.addoption(
        "--update-golden", action="store_true", help="rewrite the expected files, then read the diff"
    )


@pytest.fixture(scope="session")
def servers():
    """Lets a test or fixture start a server or a browser. Every test that uses it gets the marker `server`."""


def pytest_itemcollected(item):
    if "servers" in item.fixturenames:
        item.add_marker("server")
    if item.get_closest_marker("large_images") and not os.environ.get("GPUPLANE_LARGE_IMAGES"):
        item.add_marker(
            pytest.mark.skip(reason="its images take minutes to build: set GPUPLANE_LARGE_IMAGES=1")
        )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    processes.servers_allowed = "servers" in item.fixturenames
    # Those tests break the programs themselves, so every run must be a real one.
    reuse_answers(not item.nodeid.startswith("tests/faults/"))


@pytest.fixture
def repo(tmp_path):
    """A copy of the project's own platform, to change at will."""
    return Repo.example(tmp_path / "repo")


@pytest.fixture
def lab(tmp_path):
    """The project's catalogue and policies on the small platform of tests/golden/sources."""
    return Repo.lab(tmp_path / "lab")


@pytest.fixture(scope="session")
def _unpublished(tmp_path_factory):
    return small_platform(tmp_path_factory.mktemp("unpublished"))


@pytest.fixture(scope="session")
def _published(_unpublished, tmp_path_factory):
    repo = _unpublished.copy(tmp_path_factory.mktemp("published"))
    repo.report("publish", "dev", "--push")
    repo.report("promote", "staging", "--push")
    return repo


@pytest.fixture
def fresh(_unpublished, tmp_path):
    """The small platform, committed and pushed, with nothing published."""
    return _unpublished.copy(tmp_path)


@pytest.fixture
def live(_published, tmp_path):
    """The small platform, with dev and staging published and pushed."""
    return _published.copy(tmp_path)


@pytest.fixture(scope="session")
def _submitting(_published, tmp_path_factory):
    repo = _published.copy(tmp_path_factory.mktemp("submitting"))
    allow_submit(repo, "nlp", egress=["object-store"], types=["manifest"], traits=["burst"])
    publish(repo)
    return repo


@pytest.fixture
def submitting(_submitting, tmp_path):
    """Like `live`, and dev has published that nlp may submit."""
    return _submitting.copy(tmp_path)


# Each of these folders shares servers among its files, so it stays on one worker. Control planes run until
# their worker ends and are never quite idle, so theirs come last. The longest single files come first.
_SHARING = (
    "tests/live/cost/",
    "tests/site/",
    "tests/guard/",
    "tests/containers/",
    "tests/cluster/",
    "tests/live/",
)
_ALONE = "tests/containers/test_experiments.py"
"""It has a cluster of its own, so another worker can take it while the rest of its folder runs."""
_FIRST = ("tests/argocd/", "tests/authoring/", "tests/release/")


def _folder(test):
    return next(filter(test.startswith, _SHARING), None)


def pytest_collection_modifyitems(items):
    def rank(item):
        return (_folder(item.nodeid) in _SHARING[3:]) - item.nodeid.startswith(_FIRST)

    items.sort(key=rank)


def pytest_collection_finish():
    """Keeps the collector, here and in every fork, from visiting all that has been imported."""
    gc.freeze()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from xdist.scheduler import LoadFileScheduling

    class ByServers(LoadFileScheduling):
        def _split_scope(self, nodeid):
            return (not nodeid.startswith(_ALONE) and _folder(nodeid)) or super()._split_scope(nodeid)

    return ByServers(config, log)
