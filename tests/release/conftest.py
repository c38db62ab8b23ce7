import pytest

from tests.release.small import small_platform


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
