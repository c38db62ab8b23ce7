"""A tenant's pods reach DNS, each other and their granted egress. Nothing else goes out or comes in."""

from itertools import product

import pytest

from tests.testbed.network_policies import Endpoint, allowed
from tests.testbed.repository import EXAMPLE
from tests.testbed.workloads import job_of, of_kind

PORTS = list(product([22, 53, 80, 443, 5000, 5353, 8000, 29500], ["TCP", "UDP"]))
PLACES = {
    "kube-dns": Endpoint("kube-system", {"k8s-app": "kube-dns"}),
    "openshift-dns": Endpoint("openshift-dns", {"dns.operator.openshift.io/daemonset-dns": "default"}),
    "node-local-dns": Endpoint(address="169.254.20.10"),
    "mlflow": Endpoint("mlops", {"app": "mlflow"}),
    "object-store": Endpoint(address="192.0.2.10"),
    "object-store-admin": Endpoint(address="192.0.2.200"),
    "internet": Endpoint(address="198.51.100.1"),
    "impostor": Endpoint("default", {"k8s-app": "kube-dns", "cost/project": "nlp"}),
}
KUBE_DNS = {("kube-dns", 53, "UDP"), ("kube-dns", 53, "TCP")}
OBJECT_STORE = {("object-store", 443, "TCP"), ("object-store-admin", 443, "TCP")}
MLFLOW = {("mlflow", 5000, "TCP")}
GRANTED = {
    "evals": set(),
    "nlp": OBJECT_STORE | MLFLOW,
    "recsys": OBJECT_STORE | MLFLOW,
    "vision": OBJECT_STORE,
}


@pytest.fixture(params=EXAMPLE.specs("Cluster"))
def objects(request, rendered):
    return rendered[request.param]


def pod_in(workload):
    return Endpoint(workload["metadata"]["namespace"], workload["spec"]["template"]["metadata"]["labels"])


def tenant_pods(objects):
    """A pod of each workload, and one without labels in each namespace."""
    unlabelled = [Endpoint(namespace["metadata"]["name"]) for namespace in of_kind(objects, "Namespace")]
    return [*map(pod_in, of_kind(objects, "Job", "Deployment")), *unlabelled]


def reach(objects, pod):
    return {
        (name, *port) for name, to in PLACES.items() for port in PORTS if allowed(objects, pod, to, *port)
    }


def test_pods_reach_dns_and_their_grants_only(objects):
    for pod in tenant_pods(objects):
        tenant = pod.namespace.partition("-")[0]
        assert reach(objects, pod) == KUBE_DNS | GRANTED[tenant], pod


def test_pods_reach_each_other_only_within_a_namespace(objects):
    for source, target in product(tenant_pods(objects), repeat=2):
        verdicts = {allowed(objects, source, target, *port) for port in PORTS}
        assert verdicts == {source.namespace == target.namespace}, (source, target)


def test_nothing_comes_in_from_elsewhere(objects):
    for place, pod in product(PLACES.values(), tenant_pods(objects)):
        assert not any(allowed(objects, place, pod, *port) for port in PORTS), (place, pod)


@pytest.mark.parametrize(
    ("settings", "resolvers"),
    [
        ({"distribution": "openshift"}, [("openshift-dns", 53), ("openshift-dns", 5353)]),
        ({"dns": {"cidrs": ["169.254.20.10/32"]}}, [("kube-dns", 53), ("node-local-dns", 53)]),
    ],
    ids=["openshift", "node-local cache"],
)
def test_dns_follows_the_cluster(tmp_path, settings, resolvers):
    repository = EXAMPLE.copy(tmp_path)
    repository.edit("platform/clusters.yaml", "cloud", **settings)
    clusters = repository.render("prod")
    in_cloud = reach(clusters["cloud"], pod_in(job_of(clusters["cloud"], "augment")))
    on_premises = reach(clusters["onprem"], pod_in(job_of(clusters["onprem"], "detector")))
    assert in_cloud - OBJECT_STORE == {(*dns, protocol) for dns in resolvers for protocol in ("UDP", "TCP")}
    assert on_premises - OBJECT_STORE == KUBE_DNS


def test_an_exception_to_a_range_stays_closed(tmp_path):
    repository = EXAMPLE.copy(tmp_path)
    egress = repository.specs("Platform")["acme"]["egress"]
    egress["object-store"]["except"] = ["192.0.2.128/25"]
    repository.edit("platform/platform.yaml", "acme", egress=egress)
    objects = repository.render("prod")["cloud"]
    assert reach(objects, pod_in(job_of(objects, "augment"))) == KUBE_DNS | {("object-store", 443, "TCP")}
