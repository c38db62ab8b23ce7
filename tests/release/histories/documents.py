"""The documents that people write in a history, as values, and the text of their files."""

from dataclasses import dataclass
from functools import cache

import yaml

ENVS = ("dev", "staging", "prod")
PREVIOUS = {"staging": "dev", "prod": "staging"}
TENANTS = ("nlp", "vision", "speech")
RUN, SERVICE, VOLUME = "run", "service", "volume"
LIFECYCLES = {"train": RUN, "tune": RUN, "chat": SERVICE, "embed": SERVICE, "data": VOLUME}
"""A component's name decides what it is."""
FORBIDDEN = "evil.example"
DAMAGE = ("emptied", "commented-out", "half-deleted", "in-conflict")


def _document(kind, name, spec):
    spec = {key: value for key, value in spec.items() if value is not None}
    body = {"apiVersion": "gpuplane.dev/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
    return yaml.dump(body, Dumper=yaml.CSafeDumper, sort_keys=False)


def url(server):
    return f"https://{server}.example.com"


@dataclass(frozen=True)
class Work:
    """What a component asks for. It can be read from its source, and also from its manifests."""

    version: int = 1
    """The tag of its image. For a volume, its size in GiB."""
    gpus: int = 1
    low_priority: bool = False
    mounts: bool = False
    """Whether it mounts the volume `data`."""
    forbidden: bool = False
    """Whether its image is from a registry that the platform does not allow."""


@dataclass(frozen=True)
class Component:
    name: str
    work: Work = Work()
    envs: tuple = ENVS
    stopped: bool = False

    def work_in(self, env):
        return self.work if env in self.envs and not self.stopped else None

    def text(self):
        work, lifecycle = self.work, LIFECYCLES[self.name]
        if lifecycle == VOLUME:
            spec = {"type": "volume", "size": f"{work.version}Gi", "storageClass": "shared"}
        else:
            spec = {
                "type": "training-job" if lifecycle == RUN else "inference-service",
                "image": f"{FORBIDDEN if work.forbidden else 'ghcr.io/acme'}/app:v{work.version}",
                "gpus": work.gpus,
                "priority": "low" if work.low_priority else None,
                "volumes": {"data": "/data"} if work.mounts else None,
            }
        return _document(
            "Component", self.name, spec | {"env": list(self.envs), "stopped": self.stopped or None}
        )


@dataclass(frozen=True)
class Tenant:
    name: str
    team: int = 1
    """Tells apart two teams that use one name, one after the other."""
    quota: int = 8
    hardware: str = "h100"
    namespaces_of: str | None = None
    """The name whose default namespaces it adopts."""
    queues_of: str | None = None
    """The name whose default queues it keeps."""

    def namespace(self, env):
        return f"{self.namespaces_of or self.name}-{env}"

    def queue(self):
        return f"{self.queues_of or self.name}-queue"

    def text(self):
        queues = {env: {"cluster": f"{self.queues_of}-{env}", "local": self.queue()} for env in ENVS}
        spec = {
            "owners": [f"@acme/team-{self.team}"],
            "groups": [f"team-{self.team}"],
            "costCenter": f"cc-{self.team}",
            "storage": "1Ti",
            "quota": {env: {self.hardware: self.quota} for env in ENVS},
            "namespaces": self.namespaces_of and {env: self.namespace(env) for env in ENVS},
            "queues": self.queues_of and queues,
        }
        return _document("Tenant", self.name, spec)


@dataclass(frozen=True)
class Platform:
    has_low_priority: bool = True

    def text(self):
        spec = {
            "repository": "https://git.example.com/acme/lab.git",
            "owners": ["@acme/platform"],
            "registries": ["ghcr.io/acme"],
            "priorities": {"standard": 500, "serving": 10000}
            | ({"low": 100} if self.has_low_priority else {}),
            "defaultPriority": "standard",
        }
        return _document("Platform", "lab", spec)


@dataclass(frozen=True)
class Hardware:
    name: str = "h100"
    pool: str = "red"

    def text(self):
        node = {"gpus": 8, "cpu": 96, "memory": "1024Gi"}
        spec = {"resource": "nvidia.com/gpu", "node": node, "nodeLabels": {"example.com/pool": self.pool}}
        return _document("Hardware", self.name, spec)


@dataclass(frozen=True)
class Cluster:
    name: str = "main"
    server: str = "one"
    hardware: str | None = "h100"
    nodes: int = 12
    moved_from: str | None = None

    def text(self):
        spec = {
            "server": url(self.server),
            "movedFrom": self.moved_from and url(self.moved_from),
            "kubernetes": "1.34",
            "nodes": {self.hardware: self.nodes} if self.hardware else {},
            "storageClasses": {"shared": {"className": "cephfs", "accessMode": "ReadWriteMany"}},
        }
        return _document("Cluster", self.name, spec)


@dataclass(frozen=True)
class Environment:
    name: str
    clusters: tuple = ("main",)

    def text(self):
        spec = {
            "clusters": list(self.clusters),
            "promotesFrom": PREVIOUS.get(self.name),
            "approval": "pull-request" if self.name == "prod" else None,
        }
        return _document("Environment", self.name, spec)


@dataclass(frozen=True)
class Template:
    """Wraps a type's own template, and gives its pods one more variable."""

    mark: int = 1

    def text(self):
        return (
            "local lib = import '../_lib/lib.libsonnet';\n"
            "function(params, ctx) lib.mapContainers(ctx, (import 'first.libsonnet')(params, ctx),\n"
            f"  function(container) container + {{ env+: [{{ name: 'MARK', value: 'm{self.mark}' }}] }})\n"
        )


@dataclass(frozen=True)
class Notes:
    edition: int = 1

    def text(self):
        return f"Edition {self.edition}.\n"


@dataclass(frozen=True)
class File:
    """A file with one document. A damaged file remembers the document that it had."""

    document: object
    damage: str | None = None


@cache
def content(file):
    text = file.document.text()
    lines = text.splitlines(keepends=True)
    damaged = {
        None: lines,
        "emptied": [],
        "commented-out": [f"# {line}" for line in lines],
        # What is left never has all the fields that its kind needs.
        "half-deleted": lines[: min(5, len(lines) // 2)],
        "in-conflict": [*lines[:-1], "<<<<<<< HEAD\n", lines[-1], "=======\n", ">>>>>>> main\n"],
    }
    return "".join(damaged[file.damage]).encode()
