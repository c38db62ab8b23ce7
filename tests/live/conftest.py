"""Control planes that the tests of the live commands share."""

import pytest

from tests.live import status_sources
from tests.live.scenes import Scene
from tests.live.sites import Site
from tests.testbed.control_plane import control_plane
from tests.testbed.upstream import all_crds


@pytest.fixture(scope="session")
def commons(servers, tmp_path_factory):
    """A control plane with every add-on's CRDs and no operator. Each test has an environment of its own there."""
    with control_plane(tmp_path_factory.mktemp("commons"), all_crds()) as plane:
        yield plane


@pytest.fixture
def site(commons, tmp_path):
    """A published environment that has not been applied yet."""
    return Site.published(commons, tmp_path)


@pytest.fixture(scope="session")
def scene(servers, tmp_path_factory):
    """For status, rerun and retire: the queued kinds' CRDs, and no Kueue. Each module has tenants of its own."""
    folder = tmp_path_factory.mktemp("scene")
    unused = ("argo-cd", "external-secrets", "gateway-api", "keda", "opendatahub", "prometheus-operator")
    with control_plane(folder / "plane", all_crds(but=unused)) as plane:
        yield Scene.published(plane, status_sources.sources(folder / "repo"), nodes=24)
