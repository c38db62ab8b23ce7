import pytest

from gpuplane.load.folder import FolderTree
from gpuplane.pipeline.sources import read_sources
from tests.importing.inputs import empty_repo


@pytest.fixture
def empty(tmp_path):
    return empty_repo(tmp_path / "empty")


@pytest.fixture(scope="session")
def blank(tmp_path_factory):
    """The sources of an empty repository, for imports that write nothing."""
    return read_sources(FolderTree(empty_repo(tmp_path_factory.mktemp("blank")).root))
