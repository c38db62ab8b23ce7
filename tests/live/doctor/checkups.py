"""Changing a cluster for a while, and reading what `doctor` then says."""

from contextlib import contextmanager

from tests.live.sites import add
from tests.support.repo import Repo
from tests.testbed import inventory
from tests.testbed.client import ref
from tests.testbed.repository import Repository

ADMISSION = "admissionregistration.k8s.io/v1"
CLUSTER, TENANT, TRAIN = "platform/cluster.yaml", "tenants/capped/tenant.yaml", "tenants/capped/train.yaml"


def small_platform(root):
    """Two nodes of 4 GPUs. The tenant `capped` adopts the namespace `capped`, and trains on one GPU and 12 cores."""
    repo = Repo.lab(root)
    for path in (*root.glob("platform/*.yaml"), *root.glob("environments/*.yaml"), *root.glob("tenants/*/*")):
        kept = [text for text in path.read_text().split("---\n") if "kind: Platform" in text]
        path.write_text(kept[0]) if kept else path.unlink()
    hardware = """
        resource: nvidia.com/gpu
        node: {gpus: 4, cpu: 48, memory: 192Gi}
        nodeLabels: {pool: plain}
        taints: [{key: nvidia.com/gpu, effect: NoSchedule}]"""
    repo.add("platform/plain.yaml", "Hardware", "plain", hardware)
    cluster = 'server: https://kubernetes.default.svc\nkubernetes: "1.34"\nnodes: {plain: 2}\nkueue: {}'
    repo.add(CLUSTER, "Cluster", "main", cluster)
    repo.add("environments/prod.yaml", "Environment", "prod", "clusters: [main]")
    repo.tenant("capped", "namespaces: {prod: capped}\nquota:\n  prod:\n    plain: 4")
    repo.component("capped", "train")
    return repo


def install_platform(client, repo):
    """Creates the nodes and all that is rendered but the components. Returns what was rendered."""
    rendered = repo.render()
    for node in inventory.nodes(Repository(repo.root), "main")["plain"]:
        client.create(node)
    client.apply(ref("v1", "Namespace", "kueue-system"), manager="installer")
    objects = [obj for folder in ("/tenancy/", "/shared/", "/admin/") for obj in rendered.objects(folder)]
    for obj in objects:
        client.apply(obj)
    wait_until_counted(client, rendered.one("ResourceQuota"))
    return rendered


def wait_until_counted(client, quota):
    client.wait(quota, "to be counted", lambda live: live["status"].get("used"))


def limit_range(kind="Container", **fields):
    return ref("v1", "LimitRange", "defaults", "capped") | {"spec": {"limits": [{"type": kind, **fields}]}}


def kueue_controller(version, namespace="kueue-system"):
    """The Deployment from which the version is read. It has no pods."""
    own = {"control-plane": "controller-manager"}
    pod = {"containers": [{"name": "manager", "image": f"example.com/kueue:v{version}"}]}
    spec = {
        "replicas": 0,
        "selector": {"matchLabels": own},
        "template": {"metadata": {"labels": own}, "spec": pod},
    }
    return ref("apps/v1", "Deployment", "kueue-controller-manager", namespace) | {"spec": spec}


def kueue_webhooks(**fields):
    """Kueue's webhooks for a cluster in which it does not run. The API server never calls them."""
    webhooks = [
        {
            "name": f"m{kind}.kb.io",
            "clientConfig": {"service": {"namespace": "kueue-system", "name": "kueue-webhook-service"}},
            "rules": [
                {
                    "apiGroups": [group],
                    "apiVersions": ["v1"],
                    "resources": [f"{kind}s"],
                    "operations": ["CREATE"],
                }
            ],
            "matchConditions": [{"name": "never", "expression": "false"}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            **fields,
        }
        for group, kind in (("", "pod"), ("apps", "deployment"))
    ]
    name = "kueue-mutating-webhook-configuration"
    return ref(ADMISSION, "MutatingWebhookConfiguration", name) | {"webhooks": webhooks}


@contextmanager
def changed(client, obj, path, value, subresource=None):
    """One existing field has another value for the length of the block."""
    before = client.get(obj)
    for step in path.split("/")[1:]:
        before = before[int(step) if step.isdecimal() else step.replace("~1", "/")]
    client.patch(obj, add(path, value), subresource=subresource, style="json")
    try:
        yield
    finally:
        client.patch(obj, add(path, before), subresource=subresource, style="json")


def assert_findings(site, *expected, code=1):
    """Each is a rule, a file, the text of the line, and words of the message or the help."""
    found = site.report("doctor", code=code)["findings"]
    places = [
        (f["rule"], f["file"], site.repo.read(f["file"]).split("\n")[f["line"] - 1].strip()) for f in found
    ]
    assert sorted(places) == sorted(item[:3] for item in expected), found
    for *place, words in expected:
        texts = [
            f"{f['message']}. {f['help']}" for f, at in zip(found, places, strict=True) if list(at) == place
        ]
        assert any(words in text for text in texts), texts
