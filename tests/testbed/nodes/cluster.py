"""Real nodes for a control plane, with what their pods need: Services, names and volumes."""

import base64
import json
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.testbed.client import holds, ref
from tests.testbed.kubelet import REAL
from tests.testbed.nodes.node import node
from tests.testbed.nodes.sandbox import GATEWAY
from tests.testbed.processes import server
from tests.testbed.programs import program

PROGRAMS = ("kubelet", "kube-proxy", "coredns")
_CONTROLLERS = ("endpointslice", "root-ca-cert-publisher", "statefulset", "taint-eviction-controller")
_COREFILE = """
.:53 {{
    bind {address}
    kubernetes cluster.local in-addr.arpa {{
        kubeconfig {kubeconfig} testbed
        pods insecure
        ttl 1
    }}
}}
"""
_FROM_THE_KUBELET = ("cpu", "memory", "pods", "ephemeral-storage")


@contextmanager
def real_nodes(sandbox, plane, declared, **options):
    """Starts a node for each of the Node objects `declared`, with its labels, taints and devices.

    The control plane must be in the sandbox's network. CPU and memory are the machine's. `options` go to `node`.
    """
    with ExitStack() as stack:
        kubeconfig = sandbox.write("kubeconfig", _with_authority_inside(plane))
        for name in PROGRAMS:
            sandbox.write(name, program(name).read_bytes())

        def start(name, *flags):
            command = sandbox.command(sandbox.folder / name, *flags)
            stack.enter_context(server(command, plane.folder / f"{name}.log"))

        stack.enter_context(server(_controllers(plane), plane.folder / "node-controllers.log"))
        start(
            "coredns",
            "-conf",
            sandbox.write("Corefile", _COREFILE.format(address=GATEWAY, kubeconfig=kubeconfig)),
        )
        nodes = {}
        for number, wanted in enumerate(declared, 1):
            name = wanted["metadata"]["name"]
            metadata = wanted["metadata"] | {"annotations": {REAL: "true"}}
            devices = {
                key: n for key, n in wanted["status"]["capacity"].items() if key not in _FROM_THE_KUBELET
            }
            plane.client.create(wanted | {"metadata": metadata, "status": {}})
            nodes[name] = stack.enter_context(node(sandbox, name, number, plane.folder, **options)), devices
        start(
            "kube-proxy",
            f"--config={sandbox.write('kube-proxy.yaml', _proxy(kubeconfig, next(iter(nodes))))}",
        )
        for name, (_, devices) in nodes.items():
            _await_node(plane.client, ref("v1", "Node", name), devices)
        yield {name: started for name, (started, _) in nodes.items()}


def volume_for(sandbox, claim):
    """What a provisioner would make for a claim: a folder that belongs to root, and that every node can mount."""
    namespace, name = claim["metadata"]["namespace"], claim["metadata"]["name"]
    linux = {"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]}
    spec = {
        "storageClassName": claim["spec"]["storageClassName"],
        "accessModes": claim["spec"]["accessModes"],
        "capacity": claim["spec"]["resources"]["requests"],
        "claimRef": {"namespace": namespace, "name": name, "uid": claim["metadata"]["uid"]},
        "local": {"path": str(sandbox.make_folder(claim["metadata"]["uid"]))},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [linux]}]}},
    }
    return ref("v1", "PersistentVolume", claim["metadata"]["uid"]) | {"spec": spec}


def _await_node(client, obj, devices):
    # A kubelet that starts sets the count of every device to zero.
    client.wait(obj, "to be ready", lambda live: holds(live, "Ready"))
    client.patch(obj, {"status": {"capacity": devices}}, subresource="status")
    client.wait(
        obj, "to offer its devices", lambda live: devices.items() <= live["status"]["allocatable"].items()
    )


def _controllers(plane):
    return [
        program("kube-controller-manager"),
        f"--kubeconfig={plane.kubeconfig}",
        f"--root-ca-file={plane.client.authority}",
        f"--controllers={','.join(_CONTROLLERS)}",
        "--secure-port=0",
        "--leader-elect=false",
    ]


def _proxy(kubeconfig, name):
    return json.dumps(
        {
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
            "kind": "KubeProxyConfiguration",
            "clientConnection": {"kubeconfig": str(kubeconfig)},
            "hostnameOverride": name,
            "mode": "nftables",
            # The answer to a Service's client then comes back through the sandbox, and not straight over the bridge.
            "nftables": {"masqueradeAll": True},
            # These are the machine's to set.
            "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
            "oomScoreAdj": 0,
        }
    )


def _with_authority_inside(plane):
    config = json.loads(plane.kubeconfig.read_bytes())
    cluster = config["clusters"][0]["cluster"]
    authority = Path(cluster.pop("certificate-authority")).read_bytes()
    cluster["certificate-authority-data"] = base64.b64encode(authority).decode()
    return json.dumps(config)
