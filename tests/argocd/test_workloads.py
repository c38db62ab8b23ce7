"""One stage, with the operators' CRDs and a topology, for two stories in this order."""

import pytest

from tests.argocd.steps.kinds import *  # noqa: F403
from tests.argocd.steps.services import *  # noqa: F403
from tests.cluster.test_catalogue_kueue import INTEGRATIONS, RAY_CLUSTERS
from tests.testbed.argocd_stage import PLATFORM
from tests.testbed.upstream import all_crds

LEFT_OUT = ("argo-cd", "kueue", "prometheus-operator", "external-secrets", "gateway-api", "opendatahub")


def with_topology(repo):
    repo.set("platform/hardware.yaml", "h100", topology={"rack": {"label": "example.com/rack", "nodes": 4}})
    repo.set(PLATFORM, "main", nodes={"h100": 32})
    repo.set("tenants/team/tenant.yaml", "team", quota={"prod": {"h100": 256}})


@pytest.fixture(scope="module")
def staging():
    return {
        "other_crds": [*all_crds(but=LEFT_OUT), RAY_CLUSTERS],
        "integrations": INTEGRATIONS,
        "install_options": ["--server-side"],
        "prepare": with_topology,
    }
