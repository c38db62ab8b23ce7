"""What each field of a Component does to its objects. One render serves every test."""

import pytest

from tests.support.repo import Repo

SERVICE = "type: inference-service\n"
PLAIN = "type: training-job\nenv: prod\nimage: ghcr.io/acme/app:v1\ngpus: 2\nargs: [--epochs, 3]"
COMPONENTS = {
    "plain": PLAIN,
    "typed": """
        args: [--lr, 1e-5, --steps, 0100, --ratio, 0.10, no, 1:30, 08, 0x1F, 1_000, True, 2027-01-02, "{{ x }}"]
        envVars: {DEBUG: true, RATIO: 0.10, ON: off, CMD: $$(HOME), TEXT: "a\\n::error::\\\\(b) %s"}
        """,
    "sized": "cpu: 12000m\nmemory: 1024Mi",
    "fraction": "cpu: 0.5\nmemory: 1.2Gi",
    "no-gpus": "gpus: 0",
    "gang": "gpus: 12\ntimeLimit: 1h30m\ngracePeriod: 10m\nretries: 3\npriority: high",
    "root": "traits: [run-as-root]",
    "stopped": "stopped: true",
    "old": "type: volume\nexistingClaim: datasets-2025",
    "mounts": "volumes: {old: {path: /tmp, readOnly: true, subPath: a}}\nsecrets: {keys: /keys}",
    "scaled": SERVICE + "gpus: 1\nreplicas: {min: 1, max: 2}\nscaleOn: {average: 0.50}",
    "varied": """
        env: [dev, prod]
        args: [a, b]
        envVars: {A: base, B: base}
        perEnv:
          dev: {args: [c], envVars: {B: dev}}
        """,
    "dev-only": "env: [dev, prod]\nperEnv: {prod: {stopped: true}}",
}
# By tenant: its quota and its service's replicas.
ROLLOUTS = {"full": (2, 2), "single": (1, 1), "roomy": (3, 2)}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    repo = Repo.lab(tmp_path_factory.mktemp("lab"))
    repo.add("environments/dev.yaml", "Environment", "dev", "clusters: [main]")
    repo.edit("tenants/team/tenant.yaml", "  quota:\n", "  quota:\n    dev: {h100: 1}\n")
    for name, spec in COMPONENTS.items():
        repo.component("team", name, spec)
    for tenant, (quota, replicas) in ROLLOUTS.items():
        repo.tenant(tenant, f"quota: {{prod: {{h100: {quota}}}}}")
        repo.component(tenant, "vllm", f"{SERVICE}gpus: 1\nreplicas: {replicas}")
    return repo.render()


def variables(pod):
    return {each["name"]: each.get("value") for each in pod["containers"][0]["env"]}


def mounted(pod):
    volumes = {each["name"]: each for each in pod["volumes"]}
    return {each["mountPath"]: volumes[each["name"]] | each for each in pod["containers"][0]["volumeMounts"]}


def test_unquoted_text_stays_as_typed(rendered):
    pod = rendered.pod("/typed-")
    typed = "--lr 1e-5 --steps 0100 --ratio 0.10 no 1:30 08 0x1F 1_000 True 2027-01-02"
    assert pod["containers"][0]["args"] == [*typed.split(), "{{ x }}"]
    expected = {
        "DEBUG": "true",
        "RATIO": "0.10",
        "ON": "off",
        "CMD": "$$(HOME)",
        "TEXT": "a\n::error::\\(b) %s",
    }
    assert variables(pod).items() >= expected.items()


@pytest.mark.parametrize(
    ("name", "requests"),
    [
        ("plain", {"nvidia.com/gpu": "2", "cpu": "24", "memory": "256Gi"}),
        ("gang", {"nvidia.com/gpu": "6", "cpu": "72", "memory": "768Gi"}),
        ("sized", {"nvidia.com/gpu": "1", "cpu": "12", "memory": "1Gi"}),
        ("fraction", {"nvidia.com/gpu": "1", "cpu": "500m", "memory": "1288490188"}),
        ("no-gpus", {"cpu": "1", "memory": "4Gi"}),
    ],
)
def test_requests_are_explicit_canonical_and_covered_by_the_queue(rendered, name, requests):
    assert rendered.pod(f"/{name}-")["containers"][0]["resources"]["requests"] == requests
    [group] = rendered.one("ClusterQueue", name="team-prod")["spec"]["resourceGroups"]
    assert requests.keys() <= set(group["coveredResources"])


def test_a_run_is_born_suspended_queued_and_attributed(rendered):
    job = rendered.one("Job", "/plain-")
    cost = {
        "cost/project": "team",
        "cost/center": "cc-1",
        "cost/environment": "prod",
        "cost/component": "plain",
    }
    assert job["spec"]["suspend"] is True
    assert job["metadata"]["labels"].items() >= (cost | {"kueue.x-k8s.io/queue-name": "team-queue"}).items()
    assert job["spec"]["template"]["metadata"]["labels"].items() >= cost.items()


def test_a_gang_finds_its_peers_and_keeps_its_limits(rendered):
    job, peers = rendered.one("Job", "/gang-"), rendered.one("Service", "/gang-")
    name, pod = job["metadata"]["name"], rendered.pod("/gang-")
    expected = {"parallelism": 2, "completions": 2, "activeDeadlineSeconds": 5400, "backoffLimitPerIndex": 3}
    assert job["spec"].items() >= expected.items()
    assert (pod["subdomain"], peers["metadata"]["name"], peers["spec"]["clusterIP"]) == (name, name, "None")
    expected = {"PET_NNODES": "2", "PET_NPROC_PER_NODE": "6", "PET_MASTER_ADDR": f"{name}-0.{name}"}
    assert variables(pod).items() >= expected.items()
    assert pod["terminationGracePeriodSeconds"] == 600


@pytest.mark.parametrize(
    ("kind", "within", "priority"),
    [("Job", "/plain-", "standard"), ("Job", "/gang-", "high"), ("Deployment", "/roomy/", "serving")],
)
def test_services_outrank_runs(rendered, kind, within, priority):
    assert (
        rendered.one(kind, within)["metadata"]["labels"]["kueue.x-k8s.io/priority-class"]
        == f"{priority}.prod"
    )


def test_a_pod_without_gpus_sees_none(rendered):
    assert variables(rendered.pod("/no-gpus-"))["NVIDIA_VISIBLE_DEVICES"] == "void"
    assert rendered.pod("/no-gpus-")["nodeSelector"] == {"example.com/pool": "cpu"}
    assert "NVIDIA_VISIBLE_DEVICES" not in variables(rendered.pod("/plain-"))


def test_an_image_built_for_root_has_a_user_a_home_and_shared_memory(rendered):
    pod = rendered.pod("/plain-")
    assert (
        pod["securityContext"].items() >= {"runAsNonRoot": True, "runAsUser": 1000, "fsGroup": 1000}.items()
    )
    assert mounted(pod)[variables(pod)["HOME"]]["emptyDir"] == mounted(pod)["/tmp"]["emptyDir"] == {}
    assert mounted(pod)["/dev/shm"]["emptyDir"] == {"medium": "Memory"}
    assert rendered.pod("/root-")["securityContext"]["runAsUser"] == 0


def test_a_model_server_has_time_to_load_and_no_service_links(rendered):
    pod = rendered.pod("/roomy/workloads/")
    probe = pod["containers"][0]["startupProbe"]
    assert probe["periodSeconds"] * probe["failureThreshold"] == 25 * 60
    assert pod["enableServiceLinks"] is False


@pytest.mark.parametrize(
    ("tenant", "strategy"),
    [
        ("full", {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}),
        ("single", {"type": "Recreate"}),
        ("roomy", {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}),
    ],
)
def test_a_service_surges_only_into_room_and_never_blocks_a_drain(rendered, tenant, strategy):
    assert rendered.one("Deployment", f"/{tenant}/")["spec"]["strategy"] == strategy
    assert rendered.one("PodDisruptionBudget", f"/{tenant}/")["spec"]["maxUnavailable"] == 1


def test_an_autoscaler_owns_the_replicas_and_its_target_is_canonical(rendered):
    assert "replicas" not in rendered.one("Deployment", "/scaled")["spec"]
    scaler = rendered.one("HorizontalPodAutoscaler", "/scaled")["spec"]
    assert (scaler["minReplicas"], scaler["maxReplicas"]) == (1, 2)
    assert scaler["metrics"][0]["resource"]["target"]["averageValue"] == "500m"


def test_an_existing_claim_is_mounted_and_not_made(rendered):
    mounts = mounted(rendered.pod("/mounts-"))
    expected = {"persistentVolumeClaim": {"claimName": "datasets-2025"}, "readOnly": True, "subPath": "a"}
    assert mounts["/tmp"].items() >= expected.items()
    assert mounts["/keys"]["secret"] == {"secretName": "keys"}
    assert not rendered.objects("workloads/old")


def test_per_env_merges_maps_and_replaces_lists(rendered):
    for env, args, value in [("dev", ["c"], "dev"), ("prod", ["a", "b"], "base")]:
        pod = rendered.pod(f"{env}/clusters/main/tenants/team/workloads/varied-")
        assert (pod["containers"][0]["args"], variables(pod)["A"], variables(pod)["B"]) == (
            args,
            "base",
            value,
        )


def test_what_is_stopped_renders_nothing(rendered):
    assert not rendered.objects("/stopped")
    assert rendered.one("Job", "/dev-only-")["metadata"]["namespace"] == "team-dev"


def test_a_run_is_named_by_what_its_author_wrote_and_nothing_else(lab):
    same = [
        PLAIN,
        "# why\nargs:\n  - '--epochs'\n  - \"3\"\ngpus: 2  # two\nenv: [prod]\nstopped: false\ntraits: []",
        "args: [--epochs, 3]\ngpus: 1\nperEnv: {prod: {gpus: 2}}",
    ]
    different = [PLAIN + "\nattempt: 2", PLAIN + "\nretries: 2", PLAIN.replace("3", "3.0")]
    for index, spec in enumerate(same + different):
        lab.tenant(f"t{index}", f"quota: {{prod: {{h100: {index + 2}}}}}")
        lab.component(f"t{index}", "train", spec)
    lab.edit("components/training-job/schema.cue", '*"5m"', '*"7m"')
    lab.edit("components/training-job/torch.libsonnet", "PET_NNODES", "NNODES")
    result = lab.render()
    names = [result.one("Job", f"/t{index}/")["metadata"]["name"] for index in range(6)]
    # Environment branches hold these names: another hash would start every published run again.
    assert names[:3] == ["train-902691e7"] * 3
    assert len(set(names)) == 4
