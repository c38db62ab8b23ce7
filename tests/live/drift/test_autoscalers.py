"""`apply` hands a service from one autoscaler to another, and back."""

from tests.live.sites import Site, requests_sent
from tests.testbed.client import ApiError
from tests.testbed.control_plane import control_plane, install_servers
from tests.testbed.nodes.sandbox import sandbox
from tests.testbed.processes import wait_for
from tests.testbed.serving_operators import KEDA, binary, keda_webhook
from tests.testbed.upstream import crds

AUTOSCALE = "autoscale: {min: 0, awake: {from: 0 8 * * *, until: 0 19 * * *}}"


def publish(site, replicas="{min: 2, max: 4}", traits=""):
    site.repo.set("platform/platform.yaml", "main", addons=["keda"])
    site.component("scaled", f"type: inference-service\ngpus: 1\nreplicas: {replicas}\ntraits: [{traits}]")
    site.publish()


def converge(site):
    """Applies once, and returns the writes to autoscalers in their order."""
    with requests_sent() as sent:
        site.apply()
    assert site.drift() == {}
    kinds = ("horizontalpodautoscalers", "scaledobjects")
    writes = [(method, path.split("/")[-2]) for method, path in sent if method != "GET"]
    return list(dict.fromkeys(write for write in writes if write[1] in kinds))


def replicas(site):
    return site.client.get(site.one("Deployment", "scaled"))["spec"]["replicas"]


def scale(site, count):
    changes = {"spec": {"replicas": count}}
    site.client.patch(site.one("Deployment", "scaled"), changes, subresource="scale", manager="keda")


def test_the_old_autoscaler_goes_first_and_no_service_stays_at_zero(site):
    site.apply()
    scale(site, 3)
    publish(site, traits=AUTOSCALE)
    assert converge(site) == [("DELETE", "horizontalpodautoscalers"), ("PATCH", "scaledobjects")]
    assert replicas(site) == 3
    scale(site, 0)
    assert site.drift() == {}
    publish(site)
    assert converge(site)[-2:] == [("DELETE", "scaledobjects"), ("PATCH", "horizontalpodautoscalers")]
    assert replicas(site) == 2


def test_keda_is_not_left_to_undo_a_fixed_number(site):
    publish(site, traits=AUTOSCALE)
    site.apply()
    scaler = site.one("ScaledObject")
    site.client.patch(scaler, {"metadata": {"finalizers": ["keda.sh/finalizer"]}})
    publish(site, replicas=3)
    site.apply()
    last = site.client.get(scaler)
    site.client.patch(scaler, {"metadata": {"finalizers": None}})
    assert "deletionTimestamp" in last["metadata"] and replicas(site) == 3
    assert "restoreToOriginalReplicaCount" not in last["spec"]["advanced"]


def test_a_service_without_replicas_starts_when_it_gets_a_range(site):
    publish(site, replicas=0)
    site.apply()
    publish(site)
    converge(site)
    assert replicas(site) == 2


def test_kedas_own_webhook_lets_it_converge(servers, tmp_path):
    binary(KEDA)
    install_servers()
    with (
        sandbox(tmp_path / "sandbox.log") as box,
        box.network(),
        control_plane(tmp_path / "plane", crds("kueue") + crds("keda")) as plane,
        keda_webhook(plane, tmp_path),
    ):
        site = Site.published(plane, tmp_path)
        site.apply()
        publish(site, traits=AUTOSCALE)

        def refusal():
            try:
                site.client.create(site.one("ScaledObject"), dry_run=True)
            except ApiError as error:
                return str(error)

        assert "is already managed by the hpa" in wait_for("KEDA to see the autoscaler", refusal)
        converge(site)
        publish(site)
        converge(site)
