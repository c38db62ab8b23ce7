"""The rendered guard under the real OPA, with what cert-manager would do for it done by hand."""

import base64
from contextlib import contextmanager

from gpuplane.engines.programs import engine
from tests.testbed.client import ApiError, ref
from tests.testbed.isolation import IS_ISOLATED
from tests.testbed.network_namespace import add_address
from tests.testbed.processes import LOOPBACK, free_port, server, wait_for
from tests.testbed.webhooks import listens, make_certificate

DENIED = "denied the request: "


def of_kind(objects, kind):
    return [obj for obj in objects if obj["kind"] == kind]


def issue_certificate(client, objects, folder, port=None):
    """Makes the Secret that the guard's Certificate asks for, and has the webhooks trust it."""
    [wanted] = (obj for obj in of_kind(objects, "Certificate") if "dnsNames" in obj["spec"])
    authority = make_certificate(folder, "guard", f"DNS:{wanted['spec']['dnsNames'][0]}")
    data = {name: base64.b64encode((folder / name).read_bytes()).decode() for name in ("tls.crt", "tls.key")}
    secret = ref("v1", "Secret", wanted["spec"]["secretName"], wanted["metadata"]["namespace"])
    client.apply(
        secret | {"type": "kubernetes.io/tls", "data": data}, manager="cert-manager-certificates-issuing"
    )
    for obj in (obj for obj in objects if obj["kind"].endswith("WebhookConfiguration")):
        changes = [{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": authority}]
        if port:
            changes.append({"op": "add", "path": "/webhooks/0/clientConfig/service/port", "value": port})
        client.patch(obj, changes, manager="cert-manager-cainjector", style="json")


def write_rules(objects, folder):
    """Writes the files that the guard's Deployment mounts, and returns its arguments for that folder."""
    [pod] = (obj["spec"]["template"]["spec"] for obj in of_kind(objects, "Deployment"))
    [volume] = (volume for volume in pod["volumes"] if "projected" in volume)
    mounted = {source["configMap"]["name"] for source in volume["projected"]["sources"]}
    (folder / "rules").mkdir(parents=True)
    for obj in (obj for obj in of_kind(objects, "ConfigMap") if obj["metadata"]["name"] in mounted):
        for name, text in obj["data"].items():
            (folder / "rules" / name).write_text(text)
    arguments = pod["containers"][0]["args"]
    return [word.replace("=/tls/", f"={folder}/").replace("/rules", f"{folder}/rules") for word in arguments]


@contextmanager
def guard_process(client, objects, folder):
    """Runs the guard as a process, for a cluster without real nodes. `objects` are those of its file, and are applied.

    Only its address differs from what is rendered.
    """
    port, arguments = free_port(), write_rules(objects, folder)
    [service] = of_kind(objects, "Service")
    outside = {"type": "ExternalName", "externalName": LOOPBACK, "clusterIP": "", "clusterIPs": None}
    client.patch(service, {"spec": outside | {"ipFamilies": None, "ipFamilyPolicy": None}})
    issue_certificate(client, objects, folder, port)
    with _opa(arguments, f"{LOOPBACK}:{port}", folder) as process:
        process.wait_for("the guard listens", lambda: listens(port))
        process.port = port
        yield process


def guard_behind_service(client, objects, folder):
    """Like `guard_process`, at its Service's own address, so that no object changes. It needs a network of its own."""
    assert IS_ISOLATED
    [service] = of_kind(objects, "Service")
    add_address(address := client.get(service)["spec"]["clusterIP"])
    arguments = write_rules(objects, folder)
    issue_certificate(client, objects, folder)
    return _opa(arguments, f"{address}:443", folder)


def _opa(arguments, address, folder):
    words = (f"--addr={address}" if "--addr" in word else word for word in arguments)
    return server([engine("opa"), *words], folder / "opa.log")


def bare_job(name, namespace, image, command=("true",), gpus=1, **pod):
    """A Job as a person who has never heard of gpuplane writes it."""
    container = {"name": "work", "image": image, "command": list(command)}
    container |= {"resources": {"limits": {"nvidia.com/gpu": gpus}}} if gpus else {}
    spec = {"restartPolicy": "Never", "containers": [container], **pod}
    return ref("batch/v1", "Job", name, namespace) | {"spec": {"template": {"spec": spec}}}


def wait_until_guarded(member, namespace, image, **pod):
    """Waits until a member's Job is taken. RBAC, quotas and webhooks each take a moment."""
    errors = []

    def is_taken():
        try:
            return member.create(bare_job("probe", namespace, image, **pod), dry_run=True)["spec"]["suspend"]
        except ApiError as error:
            errors.append(str(error))
            return False

    wait_for(f"the guard of {namespace}", is_taken, seen=lambda: errors[-1], timeout=180)
