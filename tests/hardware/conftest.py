import pytest

from tests.hardware.guide import guide, with_a_run_on_each
from tests.support.repo import Repo


@pytest.fixture
def research(repo):
    return guide(repo)


@pytest.fixture(scope="session")
def everything(tmp_path_factory):
    """The guide's platform with a run on each of its hardware, and what it renders."""
    repo = with_a_run_on_each(guide(Repo.example(tmp_path_factory.mktemp("everything"))))
    result = repo.render("--env", "research")
    assert result.findings == []
    return repo, result
