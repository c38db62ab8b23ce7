"""The NetworkPolicies of components: what they allow, who may render them, and how they are released."""

import pytest

from tests.support.catalogue import add_trait, add_type
from tests.support.git import GitRepo
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo
from tests.testbed.network_policies import Endpoint, allowed

PLATFORM = "platform/platform.yaml"
SERVICE = "type: inference-service\ngpus: 1\nports: {stats: 9000}"
SHARED = f"{SERVICE}\ntraits: [allow-from: {{tenants: [ads]}}]"
SCRAPED_RUN = "ports: {http: 9000}\ntraits: [metrics]"
NETWORK = "(import '../../components/_lib/network.libsonnet')"
PERMIT = "grant: false\npermits: {ingress: {addons: [gateway-api]}}"


def with_neighbours(lab):
    for name in ("ads", "search", "other"):
        lab.tenant(name, "quota: {prod: {h100: 1}}")
    return lab


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    lab = with_neighbours(Repo.lab(tmp_path_factory.mktemp("network")))
    traits = "traits: [expose, metrics: {port: stats}, allow-from: {tenants: [ads, search]}]"
    lab.component("team", "ranker", f"{SERVICE}\n{traits}")
    lab.component("team", "private", SERVICE)
    lab.component("other", "ranker", SERVICE)
    return lab.render()


def test_only_the_named_ways_are_open(rendered):
    objects = rendered.objects()
    servers = {
        (body["metadata"]["namespace"], body["metadata"]["name"]): body["spec"]["template"]["metadata"][
            "labels"
        ]
        for body in objects
        if body["kind"] == "Deployment"
    }
    sources = (
        "ads-prod",
        "search-prod",
        "other-prod",
        "team-prod",
        "gateways",
        "monitoring",
        "default",
        None,
    )
    ways = {
        (source, namespace, name, port)
        for source in sources
        for (namespace, name), labels in servers.items()
        for port in (8000, 9000)
        if source != namespace and allowed(objects, Endpoint(source), Endpoint(namespace, labels), port)
    }
    assert ways == {
        ("ads-prod", "team-prod", "ranker", 8000),
        ("search-prod", "team-prod", "ranker", 8000),
        ("gateways", "team-prod", "ranker", 8000),
        ("monitoring", "team-prod", "ranker", 9000),
    }
    ranker = Endpoint("team-prod", servers["team-prod", "ranker"])
    assert not allowed(objects, ranker, Endpoint("ads-prod"), 8000)


def test_a_callers_way_out_leads_nowhere_else(rendered):
    own = [body for body in rendered.objects() if body["metadata"].get("namespace") == "ads-prod"]
    ways = [
        (namespace, name, port)
        for namespace in ("team-prod", "other-prod")
        for name in ("ranker", "private")
        for port in (8000, 9000)
        if allowed(own, Endpoint("ads-prod"), Endpoint(namespace, {"gpuplane.dev/name": name}), port)
    ]
    assert ways == [("team-prod", "ranker", 8000)]


def test_the_workloads_application_writes_no_policy(rendered):
    assert "NetworkPolicy" not in {body["kind"] for body in rendered.objects("/workloads/")}
    assert [path for path in rendered.files if "network" in path] == [
        "prod/clusters/main/tenants/team/tenancy/ranker.network.yaml"
    ]
    project = rendered.one("AppProject", "argocd/tenants/team.yaml")
    assert "NetworkPolicy" not in {each["kind"] for each in project["spec"]["namespaceResourceWhitelist"]}


def test_what_no_definition_permits_is_refused(lab):
    def opening(namespace):
        return f"{{ door: {NETWORK}.allow(['{namespace}'], [80]) }}"

    with_neighbours(lab).tenant("idle", "quota: {}")
    job = "{ job: lib.job(lib.pod(params, ctx)) } + "
    add_type(lab, "unpermitted", job + opening("gateways"))
    add_type(lab, "permitted", job + opening("gateways"), definition=f"lifecycle: run\n{PERMIT}")
    add_trait(lab, "sneaky", f"objects + {opening('gateways')}")
    add_trait(lab, "greedy", f"objects + {opening('ads-prod')}", definition=PERMIT)
    cases = [
        "type: permitted\ngpus: 1",
        "type: unpermitted  # error[unknown-kind]\ngpus: 1",
        "type: unpermitted  # error[unknown-kind]\ngpus: 1\nports: {http: 80}\ntraits: [metrics]",
        "type: training-job  # error[unknown-kind]\ngpus: 1\ntraits: [sneaky]",
        f"{SERVICE}\ntraits: [allow-from: {{tenants: [team]}}]  # error[invalid-value]: can already call it",
        f"{SERVICE}\ntraits: [allow-from: {{tenants: [idle]}}]  # error[wrong-cluster]: idle has no namespace",
    ]
    for number, spec in enumerate(cases):
        lab.component("team", f"case-{number}", spec)
    greedy = lab.component("team", "greedy", "traits: [greedy]")
    lab.edit(
        greedy, "{name: greedy}", "{name: greedy}  # error[network-policies]: from outside its namespace"
    )
    lab.component("search", "ungranted", f"{SHARED}  # error[trait-grants]: allow-from")
    lab.component("other", "ungranted", f"{SERVICE}\ntraits: [expose]  # error[trait-grants]: expose")
    assert_as_marked(lab, lab.check())


def test_no_type_can_route_another_tenants_hostname(lab):
    route = """{ route: {
      apiVersion: 'gateway.networking.k8s.io/v1',
      kind: 'HTTPRoute',
      spec: { parentRefs: [{ name: 'public', namespace: 'gateways' }], hostnames: [params.host] },
    } }"""
    add_type(lab, "route", route, "host!: string", "lifecycle: service")
    cases = {
        "team": "api.team-prod.models.example.com",
        "ads": "api.team-prod.models.example.com  # error[routes]: which is not its tenant's",
    }
    lab.tenant("ads", "quota: {prod: {h100: 0}}\ntraits: [expose]")
    for tenant, host in cases.items():
        lab.component(tenant, "api", f"type: route\nhost: {host}")
    assert_as_marked(lab, lab.check())


def test_two_services_cannot_take_the_same_requests(lab):
    cases = {
        "a": "{host: api}",
        "b": "{host: api}  # error[route-taken]: a and b both take api.team-prod.models.example.com/",
        "c": "{host: api, path: /v1}",
        "d": "{host: api, path: /v1/}  # error[route-taken]: c and d both take",
        "e": "{host: api, path: /v1/chat}",
        "f": "{path: /v1}",
        "g": "{host: f, path: /v1}  # error[route-taken]: f and g",
    }
    for name, route in cases.items():
        lab.component("team", name, f"type: inference-service\ngpus: 1\ntraits:\n- expose: {route}")
    assert_as_marked(lab, lab.check())


def policies(repo):
    files = repo.files_at("env/prod")
    return {
        path.rpartition("/")[2].partition(".")[0][:5]: files[path] for path in files if ".network." in path
    }


def plan(repo):
    [env] = repo.report("plan", "--base", "main")["environments"]
    return [(each["kind"], each["summary"], each["risky"]) for each in env["consequences"]]


def test_policies_are_released_with_their_component(lab):
    with_neighbours(lab).component("team", "model", SHARED)
    lab.component("team", "train", SCRAPED_RUN)
    repo = GitRepo.of(lab)
    repo.report("publish", "prod")
    first = policies(repo)
    assert first.keys() == {"model", "train"}

    repo.edit("tenants/team/model.yaml", "[ads]", "[search]")
    assert plan(repo) == [
        ("access", "pods in namespace ads-prod can no longer reach it on port 8000", False),
        ("access", "pods in namespace search-prod can reach it on port 8000", True),
    ]

    broken = repo.component("team", "broken", "gpus: 800")
    repo.merge()
    repo.report("publish", "prod", code=1)
    assert policies(repo) == first

    repo.remove(broken)
    repo.edit(PLATFORM, "namespace: monitoring", "namespace: observing")
    repo.merge()
    repo.report("publish", "prod")
    assert policies(repo)["train"] == first["train"]
    assert b"search-prod" in policies(repo)["model"]

    repo.report("rollback", "prod", "--tenant", "team")
    assert policies(repo) == first

    repo.remove("tenants/team/model.yaml")
    repo.remove("tenants/team/train.yaml")
    repo.merge()
    repo.report("publish", "prod", "--resume")
    assert policies(repo) == {}
    repo.report("verify", "prod")
