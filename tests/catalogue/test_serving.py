"""The serving types, alone and with every combination of their traits."""

import re
from itertools import combinations

import pytest

from tests.docs.pages import files
from tests.support.git import GitRepo
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

PLATFORM, TEAM = "platform/platform.yaml", "tenants/team/tenant.yaml"
NEXT = "ghcr.io/acme/app:v2"
LLM = "type: llm-service\nmodel: Qwen/Qwen3-8B\nenvVars: {HF_ENDPOINT: http://hub-mirror}"
SERVERS = {
    "plain": "type: inference-service\ngpus: 1",
    "llm": f"{LLM}\ngpus: 2",
    "group": f"{LLM}\ngpus: 4\nnodes: 2",
    "kserve": "type: kserve-model\ngpus: 1\nstorageUri: s3://models/a",
}
TRAITS = {
    "allow-from": "{tenants: [ads]}",
    "autoscale": "{gpuUse: 70}",
    "canary": f'{{image: "{NEXT}"}}',
    "expose": "{}",
    "metrics": "{}",
}
CHOICES = [names for count in range(len(TRAITS) + 1) for names in combinations(TRAITS, count)]
BUSY = "max: 4, queueDepth: {target: 5, metric: waiting"
CASES = {
    "weighted": f'{SERVERS["group"]}\ntraits: [canary: {{image: "{NEXT}", weight: 10}}, expose]',
    "cached": f"""{LLM}\ngpus: 1\nargs: ["--chat-template", "a b; $HOME 'c'"]
volumes: {{models: {{path: /hub, readOnly: true}}}}\ncache: models""",
    "models": "type: volume\nsize: 1Ti\nstorageClass: shared",
    "own": f"{LLM}\ngpus: 16\ncommand: [lead]\nargs: [--port, 1]\nworkerCommand: [follow]",
    "slow": f"{LLM}\ngpus: 1\ntraits: [metrics, autoscale: {{max: 4, latency: {{milliseconds: 1050}}}}]",
    "worker": f"{SERVERS['plain']}\ntraits: [autoscale: {{min: 0, {BUSY}, of: broker}}}}]",
    "probed": f"{SERVERS['plain']}\nprobes: {{startup: {{command: [ready], period: 1m}}}}",
}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("serving"))
    lab.set(TEAM, "team", quota={"prod": {"h100": {"gpus": 800, "borrow": 0}}})
    lab.tenant("ads", "quota: {prod: {h100: 0}}")
    for server, spec in SERVERS.items():
        for number, names in enumerate(CHOICES):
            traits = ", ".join(f"{name}: {TRAITS[name]}" for name in names)
            lab.component(
                "team", f"{server}-{number}", f"{spec}\nreplicas: {{min: 1, max: 3}}\ntraits: [{traits}]"
            )
    for name, spec in CASES.items():
        lab.component("team", name, spec)
    for path, text in files("docs/serving.md").items():
        lab.write(path, text)
    result = lab.render()
    assert result.findings == []
    return result


def of_kind(objects, *kinds):
    return [body for body in objects if body["kind"] in kinds]


def servers_of(objects):
    return of_kind(objects, "Deployment", "LeaderWorkerSet", "InferenceService")


def scalable(server):
    """The kind and name of what holds its replica count, once its operator has acted."""
    name = server["metadata"]["name"]
    return (
        ("Deployment", f"{name}-predictor")
        if server["kind"] == "InferenceService"
        else (server["kind"], name)
    )


def pods_of(server):
    """The labels and main container of each pod of a replica. The first takes the requests."""
    spec = server["spec"]
    if "predictor" in spec:
        return [(spec["predictor"]["labels"], spec["predictor"]["containers"][0])]
    if "template" in spec:
        return [(spec["template"]["metadata"]["labels"], spec["template"]["spec"]["containers"][0])]
    return [
        (
            template["metadata"]["labels"] | {"leaderworkerset.sigs.k8s.io/worker-index": str(index)},
            template["spec"]["containers"][0],
        )
        for index, template in enumerate(
            map(spec["leaderWorkerTemplate"].get, ("leaderTemplate", "workerTemplate"))
        )
    ]


def images_behind(selector, objects):
    pods = (pod for server in servers_of(objects) for pod in pods_of(server))
    return sorted(main["image"] for labels, main in pods if selector.items() <= labels.items())


@pytest.mark.parametrize("server", SERVERS)
def test_every_combination_of_traits_holds_together(rendered, server):
    for number, names in enumerate(CHOICES):
        name = f"{server}-{number}"
        objects = rendered.objects(f"/workloads/{name}.yaml")
        *canaries, stable = servers_of(objects)
        images = ["ghcr.io/acme/app:v1", *([NEXT] if "canary" in names else [])]
        assert len(canaries) == ("canary" in names)

        [scaler] = of_kind(objects, "HorizontalPodAutoscaler", "ScaledObject")
        assert (scaler["kind"] == "ScaledObject") == ("autoscale" in names)
        assert tuple(map(scaler["spec"]["scaleTargetRef"].get, ("kind", "name"))) == scalable(stable)
        assert "replicas" not in stable["spec"]
        if server == "kserve":
            classes = [
                each["metadata"]["annotations"]["serving.kserve.io/autoscalerClass"]
                for each in servers_of(objects)
            ]
            assert classes == ["none"] * len(canaries) + ["external"]
        else:
            assert all(each["spec"]["replicas"] == 1 for each in canaries)

        service = rendered.one("Service", f"/workloads/{name}.yaml", name)
        assert images_behind(service["spec"]["selector"], objects) == images
        for each in of_kind(objects, "Deployment"):
            assert len(images_behind(each["spec"]["selector"]["matchLabels"], objects)) == 1
        assert len(of_kind(objects, "HTTPRoute")) == ("expose" in names)
        assert len(of_kind(objects, "PodMonitor")) == ("metrics" in names)


def test_a_weighted_canary_gets_only_its_share(rendered):
    objects = rendered.objects("/weighted.yaml")
    selectors = {each["metadata"]["name"]: each["spec"]["selector"] for each in of_kind(objects, "Service")}
    [rule] = rendered.one("HTTPRoute", "/weighted.yaml")["spec"]["rules"]
    shares = [
        (each["weight"], images_behind(selectors[each["name"]], objects)) for each in rule["backendRefs"]
    ]
    assert shares == [(90, ["ghcr.io/acme/app:v1"]), (10, [NEXT])]
    # The controller makes a headless Service for each set.
    assert not selectors.keys() & {each["metadata"]["name"] for each in servers_of(objects)}


def test_the_guides_example_has_all_that_it_asks_for(rendered):
    kinds = {body["kind"] for body in rendered.objects("/assistant.yaml")}
    assert {"ScaledObject", "HTTPRoute", "PodMonitor"} <= kinds


def test_vllm_gets_the_authors_text_without_a_shell(rendered):
    [main] = rendered.pod("/cached.yaml")["containers"]
    assert main["command"] == ["vllm", "serve", "Qwen/Qwen3-8B", "--port=8000", "--tensor-parallel-size=1"]
    assert main["args"] == ["--chat-template", "a b; $HOME 'c'"]
    variables = {each["name"]: each["value"] for each in main["env"]}
    assert (variables["HF_HUB_CACHE"], variables["HF_HUB_OFFLINE"]) == ("/hub", "1")


def test_commands_of_the_authors_own_get_no_options(rendered):
    pods = pods_of(rendered.one("LeaderWorkerSet", "/own.yaml"))
    assert [(main["command"], main.get("args")) for _, main in pods] == [
        (["lead"], ["--port", "1"]),
        (["follow"], None),
    ]


def test_a_startup_probe_lasts_for_the_startup_timeout(rendered):
    probe = rendered.pod("/probed.yaml")["containers"][0]["startupProbe"]
    assert (probe["exec"], probe["periodSeconds"], probe["failureThreshold"]) == (
        {"command": ["ready"]},
        60,
        25,
    )


def trigger_of(rendered, name):
    [trigger] = rendered.one("ScaledObject", f"/{name}.yaml")["spec"]["triggers"]
    return trigger["metricType"], trigger["metadata"]["threshold"], trigger["metadata"]["query"]


def test_queries_are_confined_to_their_component(rendered):
    labels = 'namespace="team-prod",cost_component="slow",gpuplane_dev_track="stable"'
    rates = f"rate(vllm:time_to_first_token_seconds_bucket{{{labels}}}[2m])"
    assert trigger_of(rendered, "slow") == (
        "Value",
        "1.050",
        f"histogram_quantile(0.95, sum by (le) ({rates})) >= 0",
    )
    backlog = 'sum(waiting{namespace="team-prod",cost_component="broker"})'
    assert trigger_of(rendered, "worker") == ("AverageValue", "5", backlog)


@pytest.mark.parametrize(
    ("server", "endings", "gpus"),
    [
        ("plain", ["7d9c8b6f5d-x2k4p"], 1),
        ("kserve", ["predictor-7d9c8b6f5d-x2k4p"], 1),
        ("group", ["group-0", "group-12-1"], 4),
    ],
)
def test_gpu_use_is_that_of_one_replica_of_its_own_pods(rendered, server, endings, gpus):
    name = f"{server}-{CHOICES.index(('autoscale',))}"
    pattern, divisor = re.search(r'pod=~"(.*)".* / (\d+)', trigger_of(rendered, name)[2]).groups()
    assert int(divisor) == gpus
    for ending in endings:
        assert re.fullmatch(pattern, f"{name}-{ending}")
        assert not re.fullmatch(pattern, f"{name}-canary-{ending}")


def test_what_cannot_work_is_refused_at_its_line(lab):
    plain, invalid = SERVERS["plain"], "  # error[invalid-value]: "
    cases = [
        f"{plain}\ntraits: [autoscale: {{max: 4}}]{invalid}say what to scale on",
        f"{plain}\ntraits: [autoscale: {{gpuUse: 70}}]{invalid}nothing to scale",
        f"{plain}\ntraits: [autoscale: {{{BUSY}}}}}]{invalid}add the trait metrics",
        f"{plain}\ntraits: [metrics, autoscale: {{min: 0, {BUSY}}}}}]{invalid}nothing would start it again",
        f"{plain}\ntraits: [metrics, autoscale: {{max: 4, queueDepth: {{target: 1}}}}]{invalid}name of its metric",
        f"{plain}\ntraits: [autoscale: {{{BUSY} or up}}}}]{invalid}bare name",
        f"type: inference-service\ngpus: 0\ntraits: [autoscale: {{max: 2, gpuUse: 70}}]{invalid}NVIDIA",
        f'{plain}\ntraits: [canary: {{image: "{NEXT}", weight: 5}}]{invalid}add the trait expose',
        f'{plain}\ntraits: [canary: {{image: "example.org/app:v2"}}]  # error[registries]',
        f"{plain}\ntraits: [expose: {{timeout: 2d}}]{invalid}at most 1d",
        f"{plain}\nreplicas: {{min: 3, max: 2}}  # error[invalid-value]",
        f"{plain}\nreplicas: {{max: 2}}  # error[missing-field]: replicas.min is missing",
        f"{plain}\nexpose: true  # error[unknown-field]: expose is a trait: list it under traits",
        f"{plain}\nports: {{http: 9000}}{invalid}port http twice",
        f"{LLM}\ngpus: 1\ncache: disk{invalid}not among its volumes",
        f"{LLM}\ngpus: 1\nargs: [--tensor_parallel_size=4]{invalid}follows from gpus",
        f"{LLM}\ngpus: 1\nworkerCommand: [follow]{invalid}needs command",
        f"{LLM}\ngpus: 0  # error[invalid-value]",
        f"{LLM}\ngpus: 40  # error[quota-exceeded]: needs 40 h100 GPUs",
        f"type: llm-service\ngpus: 1\nmodel: --trust-remote-code{invalid}a model's name",
        "type: kserve-model\ngpus: 8\nreplicas: 5  # error[quota-exceeded]: needs 40 h100 GPUs",
        "type: kserve-model\ngpus: 16  # error[pod-too-large]",
        "type: kserve-model\ngpus: 1\nimage: example.org/app:v1  # error[registries]",
        f'{plain}\nvolumes: {{disk: /data}}  # error[volume-not-shared]\ntraits: [canary: {{image: "{NEXT}"}}]',
        "traits: [expose]  # error[trait-mismatch]",
    ]
    lab.component("team", "disk", "type: volume\nsize: 1Gi\nstorageClass: block")
    for number, spec in enumerate(cases):
        lab.component("team", f"case-{number}", spec)
    assert_as_marked(lab, lab.check())


def test_add_ons_and_their_settings_are_needed(lab):
    lab.set(PLATFORM, "main", addons=["keda", {"gateway-api": {"gateway": "public", "namespace": "edge"}}])
    plain = SERVERS["plain"]
    cases = [
        "type: llm-service  # error[missing-addon]: lws\nmodel: a\ngpus: 16",
        "type: kserve-model  # error[missing-addon]: kserve\ngpus: 1",
        f"{plain}\ntraits: [metrics]  # error[missing-addon]: prometheus-operator",
        f"{plain}\ntraits: [expose]  # error[invalid-value]: lacks the setting domain",
        f"{plain}\ntraits: [autoscale: {{max: 2, gpuUse: 70}}]  # error[invalid-value]: lacks the setting url",
    ]
    for number, spec in enumerate(cases):
        lab.component("team", f"case-{number}", spec)
    assert_as_marked(lab, lab.check())


def test_a_published_group_keeps_its_shape_and_may_change_its_image(lab):
    for name in ("wider", "hungrier", "newer"):
        lab.component("team", name, SERVERS["group"])
    repo = GitRepo.of(lab)
    repo.report("publish", "prod")
    repo.component("team", "wider", f"{LLM}\ngpus: 6  # error[immutable-field]: size\nnodes: 3")
    repo.component("team", "hungrier", f"{LLM}\ngpus: 8  # error[immutable-field]: requests\nnodes: 2")
    repo.component("team", "newer", f"{SERVERS['group']}\nimage: {NEXT}\nreplicas: 2")
    assert_as_marked(repo, repo.check())
