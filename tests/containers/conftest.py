"""Tests that run what is rendered in real containers.

They share one cluster without Kueue. A file that needs another has a `shared_bench` of its own, which calls `running`
with another repository, or with another `start_plane`, such as `control_plane_with_kueue`.
"""

import pytest

pytest.register_assert_rewrite("tests.containers.bench", "tests.containers.steps")

from tests.containers.bench import new_repo, running  # noqa: E402


@pytest.fixture(scope="session")
def shared_bench(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    with running(new_repo(folder / "repo"), folder) as bench:
        yield bench


@pytest.fixture
def bench(shared_bench, tmp_path):
    with shared_bench.for_test(tmp_path / "repo") as own:
        yield own
