"""Reads what an environment's branch would put in the clusters, with nothing but git and a YAML parser."""

import re
from dataclasses import dataclass, field

import yaml

from tests.release.histories.documents import FORBIDDEN, LIFECYCLES, VOLUME, Work

QUEUE, PRIORITY = "kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/priority-class"
_KINDS = ("Job", "Deployment", "PersistentVolumeClaim")
_parsed = {}


@dataclass(frozen=True)
class Item:
    """A published run, service or volume."""

    server: str
    namespace: str
    component: str
    tenant: str
    cluster: str
    work: Work
    blob: str
    body: dict = field(compare=False, repr=False)

    @property
    def key(self):
        """Its place and name. Under another key, it is another object."""
        return self.server, self.namespace, self.component

    @property
    def lifecycle(self):
        return LIFECYCLES[self.component]

    def label(self, name):
        return self.body["metadata"]["labels"].get(name)

    def __str__(self):
        return f"the {self.lifecycle} {self.tenant}/{self.component} in {self.namespace} at {self.server}"


@dataclass(frozen=True)
class Branch:
    files: dict = field(default_factory=dict)
    """The id of each file."""
    items: dict = field(default_factory=dict)
    objects: dict = field(default_factory=dict)
    """All that is synced, by server, namespace, kind and name."""
    release: dict = field(default_factory=dict)
    """The content of release.yaml."""

    @property
    def tenants(self):
        return self.release.get("tenants") or {}

    @property
    def namespaces(self):
        """The tenant of each namespace."""
        found = (body["metadata"] for body in self.objects.values() if body["kind"] == "Namespace")
        return {metadata["name"]: metadata["labels"]["cost/project"] for metadata in found}

    def of(self, tenant):
        return {item.component: item for item in self.items.values() if item.tenant == tenant}

    def work(self, tenant, *lifecycles):
        items = self.of(tenant).items()
        return {name: item.work for name, item in items if not lifecycles or item.lifecycle in lifecycles}

    def commit_of(self, tenant):
        return self.tenants.get(tenant, {}).get("commit")

    def commits_of(self, tenant):
        """Every commit that the release may have taken one of a tenant's components from."""
        entry = {
            key: value
            for key, value in self.tenants.get(tenant, {}).items()
            if not key.startswith(("refused", "newest"))
        }
        return set(re.findall("[0-9a-f]{40}", str(entry)))


def read_branch(tree):
    blobs = dict(_blobs(tree))
    servers = {
        body["spec"]["source"]["path"]: body["spec"]["destination"]["server"]
        for path, blob in blobs.items()
        if path.startswith("argocd/")
        for body in _objects(blob)
        if body["kind"] == "Application"
    }
    items, objects = {}, {}
    for path, blob in blobs.items():
        # A file that no Application syncs is in no cluster.
        if not path.startswith("clusters/") or not (server := servers.get(path.rpartition("/")[0])):
            continue
        for body in _objects(blob):
            metadata = body["metadata"]
            objects[server, metadata.get("namespace"), body["kind"], metadata["name"]] = body
            if body["kind"] in _KINDS:
                _, cluster, _, tenant, *_ = path.split("/")
                name = metadata["name"].partition("-")[0]
                item = Item(
                    server,
                    metadata["namespace"],
                    name,
                    tenant,
                    cluster,
                    _work(name, body),
                    str(blob.id),
                    body,
                )
                assert items.setdefault(item.key, item) is item, f"published twice: {item}"
    release = yaml.load(blobs["release.yaml"].data, yaml.CSafeLoader) if blobs else {}
    return Branch({path: str(blob.id) for path, blob in blobs.items()}, items, objects, release)


def _blobs(tree, folder=""):
    for entry in tree:
        if entry.type_str == "tree":
            yield from _blobs(entry, f"{folder}{entry.name}/")
        else:
            yield folder + entry.name, entry


def _objects(blob):
    if blob.id not in _parsed:
        _parsed[blob.id] = list(filter(None, yaml.load_all(blob.data, yaml.CSafeLoader)))
    return _parsed[blob.id]


def _work(component, body):
    if LIFECYCLES[component] == VOLUME:
        return Work(int(body["spec"]["resources"]["requests"]["storage"].removesuffix("Gi")))
    pod = body["spec"]["template"]["spec"]
    [container] = pod["containers"]
    return Work(
        version=int(container["image"].rpartition(":v")[2]),
        gpus=int(container["resources"]["limits"]["nvidia.com/gpu"]),
        low_priority=body["metadata"]["labels"][PRIORITY].startswith("low"),
        mounts=any("persistentVolumeClaim" in volume for volume in pod["volumes"]),
        forbidden=FORBIDDEN in container["image"],
    )
