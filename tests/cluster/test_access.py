"""A tenant's members can do in their namespaces what they are granted, and nothing more anywhere."""

from itertools import product

import pytest

from tests.testbed.client import ApiError, ref
from tests.testbed.repository import EXAMPLE
from tests.testbed.workloads import created, job_of, of_kind, pod_of, renamed

API = "authorization.k8s.io/v1"
GROUPS = {tenant: spec["groups"][0] for tenant, spec in EXAMPLE.specs("Tenant").items()}
READ = ["get", "list", "watch"]
WRITE = ["create", "update", "patch", "delete"]


def permissions(verbs, group, *resources):
    return set(product(verbs, [group], resources))


GRANTED = {
    *permissions(
        READ, "", "configmaps", "events", "namespaces", "persistentvolumeclaims", "pods", "pods/log"
    ),
    *permissions(READ, "", "resourcequotas", "serviceaccounts", "services"),
    *permissions(READ, "apps", "deployments", "replicasets"),
    *permissions(READ, "autoscaling", "horizontalpodautoscalers"),
    *permissions(READ, "batch", "cronjobs", "jobs"),
    *permissions(READ, "discovery.k8s.io", "endpointslices"),
    *permissions(READ, "events.k8s.io", "events"),
    *permissions(READ, "kueue.x-k8s.io", "localqueues", "workloads"),
    *permissions(READ, "metrics.k8s.io", "pods"),
    *permissions(READ, "networking.k8s.io", "networkpolicies"),
    *permissions(READ, "policy", "poddisruptionbudgets"),
    *permissions(READ, "visibility.kueue.x-k8s.io", "localqueues/pendingworkloads"),
    # Over WebSockets these are a `get`, and over SPDY a `create`.
    *permissions(["get", "create"], "", "pods/exec", "pods/portforward"),
    *permissions(READ + WRITE, "", "secrets"),
    *permissions(["patch"], "kueue.x-k8s.io", "workloads"),
    *permissions(["delete"], "", "pods"),
    *permissions(["delete"], "batch", "jobs"),
}


def member(client, tenant):
    return client.acting_as("someone", GROUPS[tenant])


def namespaces(cluster):
    """Each tenant namespace, with its tenant."""
    metadata = [namespace["metadata"] for namespace in of_kind(cluster.objects, "Namespace")]
    return {m["name"]: m["labels"]["cost/project"] for m in metadata}


def review(client, kind, spec):
    return client.create(ref(API, kind) | {"spec": spec})["status"]


def rules(client, namespace):
    """All that RBAC allows there, cluster-wide bindings included."""
    status = review(client, "SelfSubjectRulesReview", {"namespace": namespace})
    assert not status["incomplete"]
    resources = [product(r["verbs"], r["apiGroups"], r["resources"]) for r in status["resourceRules"]]
    urls = [product(r["verbs"], r["nonResourceURLs"]) for r in status["nonResourceRules"]]
    return set().union(*resources, *urls)


def may(client, namespace, verb, group, resource):
    resource, _, subresource = resource.partition("/")
    attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
    spec = {"resourceAttributes": attributes | {"namespace": namespace}}
    return review(client, "SelfSubjectAccessReview", spec)["allowed"]


def test_members_have_exactly_the_granted_rules_and_only_at_home(cluster):
    anyone = rules(cluster.client.acting_as("stranger"), "default")
    places = namespaces(cluster) | {"default": None, "kube-system": None}
    for tenant, (namespace, owner) in product(GROUPS, places.items()):
        beyond_anyone = rules(member(cluster.client, tenant), namespace) - anyone
        assert beyond_anyone == (GRANTED if tenant == owner else set()), (tenant, namespace)


def test_workloads_have_no_rules_of_their_own(cluster):
    for namespace in namespaces(cluster):
        account = cluster.client.acting_as(f"system:serviceaccount:{namespace}:workload")
        any_account = cluster.client.acting_as("system:serviceaccount:default:default")
        assert rules(account, namespace) == rules(any_account, "default")


def test_access_reviews_agree_for_every_resource_that_is_rendered_or_near_it(onprem):
    versions = {obj["apiVersion"] for obj in onprem.objects}
    everything = {
        (verb, version.rpartition("/")[0], resource["name"])
        for version in versions
        for resource in onprem.client.resources(version)
        for verb in resource["verbs"]
    }
    everything |= permissions(["bind", "escalate"], "rbac.authorization.k8s.io", "roles", "clusterroles")
    everything |= permissions(["impersonate"], "", "serviceaccounts", "users", "groups")
    client = member(onprem.client, "nlp")
    for namespace, expected in [("nlp-prod", GRANTED), ("recsys-prod", set()), ("", set())]:
        assert {action for action in everything if may(client, namespace, *action)} == expected & everything


def test_a_member_keeps_secrets_and_deletes_runs_but_starts_and_resumes_none(onprem):
    nlp, recsys = member(onprem.client, "nlp"), member(onprem.client, "recsys")
    run = renamed(job_of(onprem.objects, "sft-run"), "members")
    secret = ref("v1", "Secret", "huggingface", "nlp-prod") | {"stringData": {"token": "x"}}
    with created(onprem.client, run), created(nlp, secret):
        for attempt in [
            lambda: nlp.create(renamed(run, "mine")),
            lambda: nlp.create(pod_of(run, "mine")),
            lambda: nlp.patch(run, {"spec": {"suspend": False}}),
            lambda: recsys.get(secret),
            lambda: recsys.delete(run),
        ]:
            with pytest.raises(ApiError, match='User "someone" cannot'):
                attempt()
        nlp.delete(run)
        nlp.wait_gone(run)
