"""A Tenant's `queues` names its ClusterQueue and LocalQueue."""

import pytest

from tests.release.small import add_tenant, small_sources

NLP = "tenants/nlp/tenant.yaml"
QUEUE = "kueue.x-k8s.io/queue-name"


@pytest.fixture
def repo(tmp_path):
    return small_sources(tmp_path)


def test_queues_and_work_have_the_given_names_in_that_environment_alone(repo):
    repo.set(
        NLP, "nlp", queues={"prod": {"cluster": "research.gpu", "local": "main"}, "dev": {"local": "try"}}
    )
    rendered = repo.render()
    expected = {
        "prod": ("research.gpu", "main"),
        "staging": ("nlp-staging", "nlp-queue"),
        "dev": ("nlp-dev", "try"),
    }
    for env, (cluster, local) in expected.items():
        within = f"{env}/clusters/main/tenants/nlp/"
        assert rendered.one("ClusterQueue", within)["metadata"]["name"] == cluster
        assert rendered.one("LocalQueue", within, local)["spec"]["clusterQueue"] == cluster
        for kind in ("Job", "Deployment"):
            assert rendered.one(kind, within)["metadata"]["labels"][QUEUE] == local


@pytest.mark.parametrize(
    ("env", "name"), [("prod", "vision-prod"), ("prod", "vision-dev"), ("dev", "nlp-prod")]
)
def test_a_cluster_queue_has_one_owner(repo, env, name):
    repo.set(NLP, "nlp", queues={env: {"cluster": name}})
    [finding] = repo.check().findings
    assert (finding["rule"], finding["file"]) == ("name-collision", NLP)
    assert repo.read(NLP).splitlines()[finding["line"] - 1].strip() == f"cluster: {name}"


def test_local_queues_of_two_tenants_may_have_one_name(repo):
    for tenant in ("nlp", "vision"):
        add_tenant(repo, tenant, queues={"prod": {"local": "main"}})
    assert repo.check().findings == []


@pytest.mark.parametrize(
    ("queues", "rule"),
    [
        ({"prod": {"local": "a" * 64}}, "invalid-value"),
        ({"prod": {"cluster": "a..b"}}, "invalid-value"),
        ({"porod": {"local": "main"}}, "unknown-environment"),
    ],
)
def test_a_name_that_kubernetes_would_refuse_or_an_unknown_environment(repo, queues, rule):
    repo.set(NLP, "nlp", queues=queues)
    assert [(finding["rule"], finding["file"]) for finding in repo.check().findings] == [(rule, NLP)]
