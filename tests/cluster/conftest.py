"""Control planes that the tests share. A test leaves one as it found it."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache

import pytest

from tests.testbed import inventory
from tests.testbed.client import Client
from tests.testbed.control_plane import control_plane
from tests.testbed.kueue import control_plane_with_kueue
from tests.testbed.repository import EXAMPLE
from tests.testbed.showcase import Showcase
from tests.testbed.upstream import all_crds, crds


@dataclass(frozen=True)
class Cluster:
    """One of the example's clusters, with its nodes and all that every environment renders for it."""

    client: Client
    objects: list
    nodes: dict


@pytest.fixture(scope="session")
def rendered():
    return EXAMPLE.render()


@pytest.fixture(scope="session")
def cluster_named(servers, rendered, tmp_path_factory):
    with ExitStack() as stack:

        @cache
        def start(name):
            plane = stack.enter_context(control_plane(tmp_path_factory.mktemp(name), crds("kueue")))
            cluster = Cluster(plane.client, rendered[name], inventory.nodes(EXAMPLE, name))
            claims = [obj for obj in cluster.objects if obj["kind"] == "PersistentVolumeClaim"]
            nodes = [node for of_one_hardware in cluster.nodes.values() for node in of_one_hardware]
            for obj in [*nodes, *map(inventory.volume_for, claims)]:
                cluster.client.create(obj)
            for obj in cluster.objects:
                cluster.client.apply(obj)
                if obj["kind"] == "ResourceQuota":
                    # Until its controller has counted, a quota refuses everything that it covers.
                    cluster.client.wait(obj, "to be counted", lambda live: live["status"].get("used"))
            return cluster

        yield start


@pytest.fixture(params=EXAMPLE.specs("Cluster"))
def cluster(request, cluster_named):
    return cluster_named(request.param)


@pytest.fixture
def onprem(cluster_named):
    return cluster_named("onprem")


@pytest.fixture(scope="session")
def kueue(servers, tmp_path_factory):
    """The client of a control plane with the real Kueue and no nodes. Each test adds its own environment."""
    with control_plane_with_kueue(tmp_path_factory.mktemp("kueue")) as plane:
        yield plane.client


@pytest.fixture(scope="session")
def equipped(servers, tmp_path_factory):
    """A control plane with the CRDs of every add-on, none of their operators, and no nodes."""
    with control_plane(tmp_path_factory.mktemp("equipped"), all_crds()) as plane:
        yield plane


@pytest.fixture(scope="session")
def showcase(tmp_path_factory):
    return Showcase.render(tmp_path_factory.mktemp("showcase"))


@pytest.fixture(scope="session")
def furnished(equipped, showcase):
    """The client of `equipped`, once it has the queues and the tenants of all the examples."""
    showcase.install_platform(equipped.client)
    return equipped.client
