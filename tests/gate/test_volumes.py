"""Volumes, judged over all that a tenant has in the cluster. Each scenario is a tenant, so one run judges all."""

import pytest

from tests.release.small import HARDWARE, PLATFORM, add_run, add_service, add_volume, errors, publish
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

ZONE = "topology.kubernetes.io/zone"
SERVICE = "type: inference-service\ngpus: 1\n"
SCHEDULE = 'type: scheduled-job\ngpus: 1\nschedule: "0 3 * * *"\n'
MOUNT = "volumes: {disk: /data}"
RACKED = "hardware: h100-racked\n"
EXISTING = "type: volume\nexistingClaim: old\n"
CLASSES = {
    "shared": {"className": "cephfs", "accessMode": "ReadWriteMany"},
    "block": {"className": "disk", "accessMode": "ReadWriteOnce"},
    "one-pod": {"className": "one-pod", "accessMode": "ReadWriteOncePod"},
    "anywhere": {"className": "rbd", "accessMode": "ReadWriteOnce", "nodeLabels": {}},
    "east": {"className": "east", "accessMode": "ReadWriteOnce", "nodeLabels": {ZONE: "east"}},
    "west": {"className": "west", "accessMode": "ReadWriteOnce", "nodeLabels": {ZONE: "west"}},
}


def volume(storage_class):
    return f"type: volume\nsize: 1Gi\nstorageClass: {storage_class}"


PASSING = {
    "shared": {"disk": volume("shared"), "a": SERVICE + MOUNT, "b": RACKED + "gpus: 16\n" + MOUNT},
    "stopped": {"disk": volume("block"), "a": SERVICE + MOUNT, "b": SERVICE + "replicas: 0\n" + MOUNT},
    "turns": {"disk": volume("block"), "a": MOUNT, "b": SCHEDULE + MOUNT},
    "one-node": {
        "disk": volume("block"),
        "a": SERVICE + "hardware: lone\nreplicas: 2\n" + MOUNT,
        "b": "hardware: lone\n" + MOUNT,
    },
    "unknown": {"disk": EXISTING, "a": SERVICE + MOUNT},
    "stated": {"disk": EXISTING + "storageClass: shared", "a": SERVICE + MOUNT, "b": "gpus: 16\n" + MOUNT},
    "anywhere": {"disk": volume("anywhere"), "a": RACKED + MOUNT},
    "pinned": {"disk": volume("east"), "a": "type: notebook\ngpus: 1\n" + RACKED + MOUNT, "b": RACKED},
    "pinned-old": {"disk": EXISTING + "storageClass: west", "a": SERVICE + MOUNT},
    "one-zone": {"disk": volume("block"), "a": "hardware: eastern\n" + MOUNT},
}
FAULTY = {
    "services": {
        "disk": volume("block"),
        "a": SERVICE + MOUNT,
        "b": SERVICE
        + MOUNT
        + "  # error[volume-not-shared]: the service a never lets go of it, so b would not",
    },
    "beside": {
        "disk": volume("block"),
        "a": MOUNT + "  # error[volume-not-shared]: the service z never",
        "b": SCHEDULE + MOUNT + "  # error[volume-not-shared]",
        "c": "traits: [checkpoint: {volume: disk}]  # error[volume-not-shared]",
        "z": SERVICE + MOUNT,
    },
    "runs": {
        "disk": volume("block"),
        "a": MOUNT,
        "b": MOUNT + "  # warning[volume-not-shared]: start together",
    },
    "one-pod": {
        "disk": volume("one-pod"),
        "a": SERVICE + "hardware: lone\nreplicas: 2\n" + MOUNT + "  # error[volume-not-shared]: has 2 pods",
    },
    "gang": {"disk": EXISTING, "a": "gpus: 16\n" + MOUNT + "  # error[volume-not-shared]: add storageClass"},
    "alias": {
        "old": volume("block"),
        "disk": EXISTING + "storageClass: shared",
        "a": SERVICE + "volumes: {old: /data}",
        "b": SERVICE + MOUNT + "  # error[volume-not-shared]: the service a",
    },
    "twice": {
        "disk": EXISTING,
        "same": EXISTING,
        "a": "volumes: {disk: /a, same: /b}  # error[cannot-start]: the claim old as two volumes",
    },
    "zonal": {
        "disk": volume("block"),
        "a": RACKED + MOUNT + "  # error[volume-out-of-reach]: adds nodeLabels to block under",
    },
    "zonal-old": {"disk": EXISTING, "a": RACKED + MOUNT + "  # error[volume-out-of-reach]: add storageClass"},
    "elsewhere": {
        "disk": volume("west"),
        "a": "hardware: eastern\n"
        + MOUNT
        + "  # error[volume-out-of-reach]: eastern keeps a on nodes with east",
    },
    "two-zones": {
        "one": volume("east"),
        "two": volume("west"),
        "a": "volumes:\n  one: /a\n  two: /b  # error[volume-out-of-reach]: another of its volumes",
    },
    "deleted": {
        "disk": "type: volume\ndeletedClaim: old",
        "a": MOUNT + "  # error[unknown-volume]: deletedClaim",
    },
}


def platform_with(root, scenarios):
    repo = Repo.lab(root)
    for name, labels in (("lone", {}), ("eastern", {ZONE: "east"})):
        spec = {
            "resource": "nvidia.com/gpu",
            "node": {"gpus": 128, "cpu": 128, "memory": "1Ti"},
            "topology": {},
        }
        spec["nodeLabels"] = {"example.com/pool": name} | labels
        repo.add(f"platform/{name}.yaml", "Hardware", name, spec)
    nodes = {"h100": 200, "h100-spot": 2, "h100-racked": 80, "cpu": 20, "lone": 1, "eastern": 2}
    repo.set(PLATFORM, "main", nodes=nodes, storageClasses=CLASSES)
    quota = "{h100: {gpus: 24, default: true}, h100-racked: 16, lone: 4, eastern: 4}"
    for tenant, components in scenarios.items():
        repo.tenant(tenant, f"storage: 1Ti\nquota: {{prod: {quota}}}")
        for name, spec in components.items():
            repo.component(tenant, name, spec)
    return repo


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    repo = platform_with(tmp_path_factory.mktemp("faulty"), FAULTY)
    return repo, repo.check()


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    return platform_with(tmp_path_factory.mktemp("passing"), PASSING).render()


@pytest.mark.parametrize("tenant", FAULTY)
def test_pods_that_could_not_attach_a_volume_are_found(judged, tenant):
    assert_as_marked(*judged, f"tenants/{tenant}/")


def test_pods_that_can_attach_their_volumes_pass(rendered):
    assert rendered.findings == []


def test_a_service_surges_only_on_a_claim_that_is_known_to_be_shared(rendered):
    strategies = {
        tenant: rendered.one("Deployment", f"/{tenant}/workloads/a.")["spec"]["strategy"]["type"]
        for tenant in ("unknown", "stated")
    }
    assert strategies == {"unknown": "Recreate", "stated": "RollingUpdate"}


@pytest.mark.parametrize(
    ("file", "zone"),
    [("pinned/workloads/a", "east"), ("pinned/workloads/b", None), ("pinned-old/workloads/a", "west")],
)
def test_pods_are_kept_where_their_volume_attaches(rendered, file, zone):
    assert rendered.pod(file)["nodeSelector"].get(ZONE) == zone


def test_one_storage_class_cannot_be_in_two_places(lab):
    lab.set(PLATFORM, "main", storageClasses=CLASSES | {"west": CLASSES["west"] | {"className": "east"}})
    [finding] = lab.check().findings
    assert "east is listed twice" in finding["message"]


def found(repo):
    findings = repo.check("--env", "dev").findings
    return [
        (finding["severity"], finding["rule"], finding["file"].rpartition("/")[2]) for finding in findings
    ]


def test_a_service_can_follow_the_run_that_filled_its_volume(live):
    add_volume(live, "nlp", "disk", storage_class="block")
    add_run(live, "nlp", "fetch", more=MOUNT)
    publish(live)
    add_service(live, "nlp", "serve", more=MOUNT)
    assert found(live) == [("warning", "volume-not-shared", "fetch.yaml")]
    publish(live)
    add_service(live, "nlp", "another", more=MOUNT)
    assert [item for item in found(live) if item[0] == "error"] == [
        ("error", "volume-not-shared", "another.yaml")
    ]


def test_what_is_published_on_an_unknown_claim_is_not_refused_until_it_grows(live):
    path = live.component("nlp", "disk", EXISTING + "env: dev\nstorageClass: shared")
    add_run(live, "nlp", "serve", more=SERVICE + "replicas: 2\n" + MOUNT, env="dev")
    publish(live)
    live.edit(path, "storageClass: shared", "")
    assert found(live) == [("warning", "volume-not-shared", "serve.yaml")]
    live.edit("tenants/nlp/serve.yaml", "replicas: 2", "replicas: 3")
    assert found(live) == [("error", "volume-not-shared", "serve.yaml")]


def test_a_new_topology_may_not_strand_a_published_service(live):
    add_volume(live, "nlp", "disk", storage_class="block")
    add_service(live, "nlp", "serve", more=MOUNT)
    publish(live)
    live.set(HARDWARE, "h100", topology={})
    assert ("error", "volume-out-of-reach", "serve.yaml") in found(live)


def test_a_removed_volume_counts_against_storage_until_its_claim_is_deleted(live):
    old = add_volume(live, "vision", "old", "800Gi")
    publish(live)
    live.remove(old)
    new = add_volume(live, "vision", "new", "300Gi")
    [finding] = live.check("--env", "dev").findings
    assert (finding["rule"], finding["file"]) == ("storage-exceeded", new)
    assert "has 224Gi left" in finding["message"]
    assert "old holds 800Gi" in finding["help"]

    # As an existing claim it counts once, and its class is known.
    live.edit(new, "300Gi", "224Gi")
    again = live.component("vision", "disk", EXISTING + "env: dev\nsize: 800Gi")
    service = add_run(live, "vision", "serve", more=SERVICE + "replicas: 2\n" + MOUNT, env="dev")
    assert publish(live)["findings"] == []
    live.remove(again)
    live.remove(service)
    live.edit(new, "224Gi", "225Gi")
    assert found(live) == [("error", "storage-exceeded", "new.yaml")]

    note = live.component("vision", "gone", "type: volume\nenv: dev\ndeletedClaim: old")
    assert errors(publish(live)) == []
    live.remove(note)
    live.edit(new, "225Gi", "1Ti")
    assert found(live) == []


def test_the_help_for_an_existing_claim_leads_all_the_way_in_a_new_repository(tmp_path):
    repo = Repo(tmp_path / "new")
    assert repo.run("init").code == 0
    repo.component(
        "example", "book", f"type: notebook\nenv: dev\ngpus: 1\nimage: quay.io/jupyter/a:v1\n{MOUNT}"
    )
    for spec in ("", "storageClass: nfs"):
        repo.component("example", "disk", f"{EXISTING}env: dev\n{spec}")
        [help] = (finding["help"] for finding in repo.check().findings if "Class" in finding["help"])
        assert "adds the class to storageClasses of main in platform/clusters.yaml" in help
    example = help.partition("such as ")[2]
    repo.edit("platform/clusters.yaml", "# storageClasses:", f"storageClasses:\n    {example}")
    assert repo.check().findings == []
