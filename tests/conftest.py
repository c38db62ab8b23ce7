import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.repo import Repo  # noqa: E402


def pytest_addoption(parser):
    parser.addoption(
        "--update-golden", action="store_true", help="rewrite the expected files, then read the diff"
    )


@pytest.fixture
def repo(tmp_path):
    """A copy of the project's own platform, to change at will."""
    return Repo.example(tmp_path / "repo")


@pytest.fixture
def lab(tmp_path):
    """The project's catalogue and policies on the small platform of tests/golden/sources."""
    return Repo.lab(tmp_path / "lab")
