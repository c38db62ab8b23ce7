import pytest

pytest.register_assert_rewrite("tests.compatibility.stored")

from tests.compatibility.stored import lasting_work, unpack, upgrade  # noqa: E402


@pytest.fixture(scope="session")
def _as_stored(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("stored"))


@pytest.fixture(scope="session")
def _upgraded(_as_stored, tmp_path_factory):
    repo = _as_stored.copy(tmp_path_factory.mktemp("upgraded"))
    upgrade(repo)
    return repo


@pytest.fixture(scope="session")
def before(_as_stored):
    """The runs and volumes that the old gpuplane published."""
    return lasting_work(_as_stored)


@pytest.fixture
def stored(_as_stored, tmp_path):
    """A copy of the repository as the old gpuplane left it."""
    return _as_stored.copy(tmp_path)


@pytest.fixture(scope="session", params=["as_stored", "upgraded"])
def original(request):
    """The repository with its old catalogue, and again after `init --upgrade`. Tests change only copies."""
    return request.getfixturevalue(f"_{request.param}")


@pytest.fixture
def old(original, tmp_path):
    """A copy of `original`."""
    return original.copy(tmp_path)
