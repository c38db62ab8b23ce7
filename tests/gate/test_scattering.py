"""Small replicas do not grow onto other tenants' nodes, where they would stay after scaling in."""

import pytest

from tests.release.small import HARDWARE, add_service, add_tenant, errors, publish


def rules(repo):
    return [(finding["rule"], finding["severity"]) for finding in repo.check("--env", "dev").findings]


def test_the_service_that_outgrows_the_nodes_of_the_guarantee_is_refused(fresh):
    add_tenant(fresh, "nlp", 6)
    add_service(fresh, "nlp", "chat", more="replicas: {min: 1, max: 3}")
    add_service(fresh, "nlp", "rank", more="replicas: {min: 1, max: 5}")
    assert rules(fresh) == []
    add_service(fresh, "nlp", "rank", more="replicas: {min: 1, max: 6}")
    [finding] = fresh.check("--env", "dev").findings
    assert (finding["rule"], finding["file"]) == ("scatters", "tenants/nlp/rank.yaml")
    assert finding["message"] == "rank may ask for 6 h100 GPUs in dev, and nlp's own nodes leave it 5"


@pytest.mark.parametrize("way_out", ["whole nodes", "no borrowing", "no packing"])
def test_a_service_that_cannot_scatter_may_have_any_maximum(fresh, way_out):
    add_tenant(
        fresh, "nlp", quota={"dev": {"h100": {"gpus": 16} | ({"borrow": 0} if "borrow" in way_out else {})}}
    )
    fresh.set(HARDWARE, "h100", packing=way_out != "no packing")
    add_service(fresh, "nlp", "chat", more="replicas: {min: 1, max: 40}", gpus=8 if "whole" in way_out else 1)
    assert rules(fresh) == []


def test_a_published_maximum_only_warns_until_it_grows(live):
    live.set(HARDWARE, "h100", packing=False)
    add_service(live, "nlp", "chat", more="replicas: {min: 1, max: 20}")
    publish(live)
    live.set(HARDWARE, "h100", packing=True)
    assert rules(live) == [("scatters", "warning")]
    add_service(live, "nlp", "chat", more="replicas: {min: 1, max: 21}")
    assert errors(publish(live, code=1)) == ["scatters"]
