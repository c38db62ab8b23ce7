"""What each field of the platform's documents does to namespaces and queues."""

import pytest

from tests.support.repo import Repo

KEEP = "argocd.argoproj.io/sync-options"


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    repo = Repo.example(tmp_path_factory.mktemp("repo"))
    repo.set("platform/clusters.yaml", "cloud", distribution="openshift")
    repo.set("platform/clusters.yaml", "onprem", dns={"cidrs": ["198.51.100.10/32"]})
    repo.edit("platform/hardware.yaml", "{example.com/pool: cpu}", "{example.com/role: batch}")
    repo.edit(
        "platform/hardware.yaml",
        "memory: 480Gi}",
        "memory: 480Gi, resources: {ephemeral-storage: 2Ti, rdma/hca: 4}}",
    )
    repo.edit("platform/platform.yaml", "[192.0.2.0/24]", "[192.0.2.0/24], except: [192.0.2.0/28]")
    repo.tenant(
        "no",
        """
        quota: {dev: {l40s: {gpus: 2, borrow: 1, lend: 0}, cpu: {cpu: 12000m, memory: 64.0Gi}}}
        namespaces: {dev: legacy}
        podSecurity: baseline
        imagePullSecrets: [pull]
        serviceAccountAnnotations: {dev: {example.com/role: 0100}}
        storage: 1024Gi
        state: held
        """,
    )
    repo.component("no", "job", "env: dev")
    return repo.render()


def egress(rendered, within):
    return rendered.one("NetworkPolicy", within, "allow")["spec"]["egress"]


def quotas(queue):
    [group] = queue["spec"]["resourceGroups"]
    return {
        flavor["name"]: {each.pop("name"): each for each in flavor["resources"]}
        for flavor in group["flavors"]
    }


def test_a_tenant_has_a_namespace_in_each_cluster_where_it_lists_hardware(rendered):
    def namespaces(within):
        return {body["metadata"]["name"] for body in rendered.objects(within) if body["kind"] == "Namespace"}

    assert namespaces("prod/clusters/onprem") == {"nlp-prod", "recsys-prod", "vision-prod"}
    assert namespaces("prod/clusters/cloud") == {"vision-prod"}
    assert rendered.one("Job", "prod/clusters/cloud")["metadata"]["labels"]["cost/component"] == "augment"


def test_environments_that_share_a_cluster_share_no_object(rendered):
    keys = [
        (body["kind"], body["metadata"].get("namespace"), body["metadata"]["name"])
        for body in rendered.objects("/clusters/onprem/")
    ]
    assert len(keys) == len(set(keys))
    assert {name for kind, _, name in keys if kind == "Cohort"} == {
        "gpuplane.dev",
        "gpuplane.staging",
        "gpuplane.prod",
    }


def test_an_adopted_namespace_holds_all_of_the_tenant(rendered):
    labels = rendered.one("Namespace", "/no/", "legacy")["metadata"]["labels"]
    assert (labels["cost/project"], labels["pod-security.kubernetes.io/enforce"]) == ("no", "baseline")
    assert {body["metadata"].get("namespace") for body in rendered.objects("/no/")} == {None, "legacy"}
    selector = rendered.one("ClusterQueue", "/no/")["spec"]["namespaceSelector"]
    assert selector == {"matchLabels": {"kubernetes.io/metadata.name": "legacy"}}


def test_the_service_account_has_its_identity_and_no_token(rendered):
    account = rendered.one("ServiceAccount", "/no/", "workload")
    assert account["metadata"]["annotations"] == {"example.com/role": "0100"}
    assert account["imagePullSecrets"] == [{"name": "pull"}]
    assert account["automountServiceAccountToken"] is False
    assert [each["name"] for each in rendered.one("RoleBinding", "/no/")["subjects"]] == ["no-members"]


def test_a_held_tenant_admits_nothing_new(rendered):
    assert rendered.one("ClusterQueue", name="no-dev")["spec"]["stopPolicy"] == "Hold"
    assert rendered.one("ClusterQueue", name="nlp-dev")["spec"]["stopPolicy"] == "None"


def test_other_resources_come_with_each_gpu_in_canonical_spelling(rendered):
    by_flavor = quotas(rendered.one("ClusterQueue", "/no/"))
    amounts = {
        "nvidia.com/gpu": "2 1",
        "cpu": "30 15",
        "memory": "240Gi 120Gi",
        "ephemeral-storage": "1Ti 512Gi",
        "rdma/hca": "2 1",
    }
    assert by_flavor["l40s.dev"] == {
        name: {"nominalQuota": both.split()[0], "borrowingLimit": both.split()[1], "lendingLimit": "0"}
        for name, both in amounts.items()
    }
    assert by_flavor["cpu.dev"]["cpu"] == {"nominalQuota": "12"}
    assert by_flavor["cpu.dev"]["memory"] == {"nominalQuota": "64Gi"}
    assert (
        rendered.pod("/no/workloads/")["containers"][0]["resources"]["requests"]["ephemeral-storage"]
        == "512Gi"
    )


def test_spare_capacity_is_the_cohorts_own(rendered):
    assert quotas(rendered.one("Cohort", "prod/clusters/onprem"))["h100.prod"]["nvidia.com/gpu"] == {
        "nominalQuota": "8"
    }
    assert rendered.one("Cohort", "prod/clusters/cloud")["spec"] == {}


def test_guarantees_are_reclaimed_and_no_borrower_preempts(rendered):
    preemption = rendered.one("ClusterQueue", name="nlp-prod")["spec"]["preemption"]
    assert (preemption["reclaimWithinCohort"], preemption["borrowWithinCohort"]) == (
        "Any",
        {"policy": "Never"},
    )


def test_the_resource_quota_counts_nothing_that_kueue_does(rendered):
    hard = rendered.one("ResourceQuota", "/no/")["spec"]["hard"]
    assert hard == {
        "requests.storage": "1Ti",
        "count/secrets": "1k",
        "services.loadbalancers": "0",
        "services.nodeports": "0",
    }


def test_hardware_with_other_label_keys_is_ruled_out(rendered):
    required = rendered.pod("/no/workloads/")["affinity"]["nodeAffinity"][
        "requiredDuringSchedulingIgnoredDuringExecution"
    ]
    assert required["nodeSelectorTerms"] == [
        {"matchExpressions": [{"key": "example.com/role", "operator": "NotIn", "values": ["batch"]}]}
    ]


def test_egress_is_the_namespace_dns_and_the_grants(rendered):
    own, dns, store = egress(rendered, "dev/clusters/onprem/tenants/vision/")
    assert own == {"to": [{"podSelector": {}}]}
    assert dns["ports"] == [{"port": 53, "protocol": "UDP"}, {"port": 53, "protocol": "TCP"}]
    assert dns["to"] == [
        {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}}},
        {"ipBlock": {"cidr": "198.51.100.10/32"}},
    ]
    assert store["to"] == [{"ipBlock": {"cidr": "192.0.2.0/24", "except": ["192.0.2.0/28"]}}]
    assert egress(rendered, "/no/") == [own, dns]


def test_openshift_has_its_own_dns_and_user_ids(rendered):
    dns = egress(rendered, "/cloud/")[1]
    assert dns["to"] == [
        {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "openshift-dns"}}}
    ]
    assert {each["protocol"] for each in dns["ports"] if each["port"] == 5353} == {"UDP", "TCP"}
    assert rendered.pod("/augment-")["securityContext"].keys() == {
        "runAsNonRoot",
        "seccompProfile",
        "fsGroupChangePolicy",
    }


def test_data_and_what_guards_it_outlive_their_sources(rendered):
    objects = rendered.objects("prod/clusters/onprem/tenants/recsys/")
    kept = {body["metadata"]["name"] for body in objects if KEEP in body["metadata"].get("annotations", {})}
    assert kept == {"recsys-prod", "default-deny", "checkpoints"}
