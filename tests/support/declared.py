"""The catalogue's examples on a platform that declares all that it can for its pods."""

from tests.golden.test_catalogue import ACCEPTED, lab_with
from tests.support.repo import objects_in

PLATFORM, HARDWARE = "platform/platform.yaml", "platform/hardware.yaml"
OVERHEAD = {"cpu": "250m", "memory": "160Mi"}
RESOURCES = {"ephemeral-storage": "1500G", "hugepages-1Gi": "20Gi", "example.com/codec": 4}


def spec_of(repo, path, name):
    return next(body for body in objects_in(repo.read(path)) if body["metadata"]["name"] == name)["spec"]


def declaring_lab(root):
    lab = lab_with(root, ACCEPTED)
    pods = {
        "runtimeClass": "sandbox",
        "overhead": OVERHEAD,
        "labels": {"example.com/use": "true"},
        "annotations": {"example.com/note": "for all"},
        "envVars": {"NO_PROXY": ".svc"},
    }
    lab.set(HARDWARE, "h100", autoscale={})
    lab.set(PLATFORM, "main", pods=pods, namespaceLabels={"example.com/managed": ""})
    for body in objects_in(lab.read(HARDWARE)):
        node = body["spec"]["node"]
        lab.set(
            HARDWARE,
            body["metadata"]["name"],
            node=node | {"resources": node.get("resources", {}) | RESOURCES},
        )
    return lab
