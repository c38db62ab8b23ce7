"""A published platform on a control plane, and gpuplane run against it as one user or another."""

import json
import shutil
from dataclasses import dataclass
from functools import cached_property

from tests.support.git import GitRepo
from tests.support.repo import objects_in
from tests.testbed import inventory
from tests.testbed.client import holds
from tests.testbed.control_plane import ControlPlane
from tests.testbed.kubelet import end_pod
from tests.testbed.kueue_records import Records, admission, mark
from tests.testbed.showcase import in_parallel
from tests.testbed.workloads import running_pods

PRICE = 2.5
QUEUES = "clusters/main/shared/queues.yaml"


def priced(lab, spare=0):
    lab.set("platform/hardware.yaml", "h100", pricePerHour=PRICE)
    lab.set("environments/prod.yaml", "prod", spare={"h100": spare})
    shutil.rmtree(lab.root / "tenants/team")
    return lab


@dataclass
class Scene:
    plane: ControlPlane
    repo: GitRepo

    @classmethod
    def published(cls, plane, lab, nodes):
        """With the platform's own objects and so many h100 nodes in the cluster, and no component yet."""
        scene = cls(plane, GitRepo.of(lab))
        result = scene.repo.run("publish", "prod")
        assert result.code == 0, result.out + result.err
        own = [obj for obj in scene.rendered if "cost/component" not in obj["metadata"].get("labels", {})]
        size = {"cpu": 96, "memory": "1024Gi", "nvidia.com/gpu": 8}
        for index in range(nodes):
            plane.client.create(inventory.node(f"h100-{index}", {"example.com/pool": "h100"}, size))
        for is_namespace in (True, False):
            objects = [obj for obj in own if (obj["kind"] == "Namespace") == is_namespace]
            in_parallel(plane.client, lambda client, obj: client.apply(obj), objects)
        for quota in (obj for obj in own if obj["kind"] == "ResourceQuota"):
            plane.client.wait(quota, "to be counted", lambda live: live["status"].get("used"))
        return scene

    @property
    def client(self):
        return self.plane.client

    @property
    def kueue(self):
        return Records(self.client)

    @cached_property
    def rendered(self):
        files = self.repo.files_at("env/prod")
        synced = (path for path in files if path.startswith("clusters/main/tenants/") or path == QUEUES)
        return [obj for path in synced if path.endswith(".yaml") for obj in objects_in(files[path])]

    def objects_of(self, component):
        """A change to them is part of the next `sync`."""
        return [
            o for o in self.rendered if o["metadata"].get("labels", {}).get("cost/component") == component
        ]

    def sync(self, component, **options):
        """Applies a component, and returns the live object that Kueue queues, or else its first."""
        live = [self.client.apply(obj, **options) for obj in self.objects_of(component)]
        queued = (obj for obj in live if "kueue.x-k8s.io/queue-name" in obj["metadata"]["labels"])
        return next((obj for obj in queued if obj["kind"] != "TrainingRuntime"), live[0])

    def start(self, component, hours_ago=0, **more):
        job = self.sync(component)
        self.kueue.admit(job, hours_ago, **more)
        return job, running_pods(self.client, job)

    def finish(self, component, exit_code=0, **options):
        """It ran for an hour, and ended an hour ago."""
        job = self.sync(component, **options)
        self.kueue.admit(job)
        for pod in running_pods(self.client, job):
            end_pod(self.client, pod, exit_code)
        job = self.client.wait(job, "to end", lambda live: holds(live, "Failed" if exit_code else "Complete"))
        verdict = mark("Finished", True, "Failed" if exit_code else "Succeeded", hours_ago=1)
        self.kueue.write(job, *admission(2), verdict)
        return job

    def kubeconfig(self, *tenants):
        """For someone who is in these tenants' groups and has no other right. Without any, an administrator."""
        config = json.loads(self.plane.kubeconfig.read_text())
        if tenants:
            config["users"][0]["user"] |= {"as": "ada", "as-groups": [f"{name}-members" for name in tenants]}
        path = self.plane.folder / "-".join(["as", *tenants])
        path.write_text(json.dumps(config))
        return path

    def arguments(self, *tenants):
        return [
            "--env",
            "prod",
            "--kubeconfig",
            str(self.kubeconfig(*tenants)),
            "--context",
            "testbed",
            "--no-fetch",
        ]

    def run(self, *arguments, member=(), repo=None):
        return (repo or self.repo).run(*arguments, *self.arguments(*member))

    def status(self, *target, member=(), repo=None):
        """The tenants, by name, each with its components by name."""
        result = self.run("status", *target, "--format", "json", member=member, repo=repo)
        assert result.code == 0, result.err
        return {
            tenant["name"]: tenant
            | {"components": {c["component"]: c for c in reversed(tenant["components"])}}
            for tenant in json.loads(result.out)["tenants"]
        }

    def component(self, tenant, name):
        return self.status(f"{tenant}/{name}", member=[tenant])[tenant]["components"][name]
