"""Kueue objects as a cluster's administrator writes them, and repositories to import them into."""

import json
import shutil

import yaml

from gpuplane.importing.run import ImportRequest, propose
from gpuplane.load.folder import FolderTree
from gpuplane.pipeline.sources import read_sources
from gpuplane.write.files import write_files
from tests.support.repo import Repo, objects_in

GPU = "nvidia.com/gpu"
NAME = "kubernetes.io/metadata.name"


def kueue(kind, name, spec=None, version="v1beta2", **metadata):
    body = {"apiVersion": f"kueue.x-k8s.io/{version}", "kind": kind, "metadata": {"name": name, **metadata}}
    return body | ({} if spec is None else {"spec": spec})


def flavor(name, labels=None, **spec):
    return kueue("ResourceFlavor", name, {"nodeLabels": {"pool": name} if labels is None else labels, **spec})


def gpus(count, borrow=None, lend=None, resource=GPU):
    return {resource: (count, borrow, lend), "cpu": 8 * count, "memory": f"{64 * count}Gi"}


def groups(**flavors):
    """Each flavor's resources, as a quota or as (quota, borrowing limit, lending limit)."""

    def resource(name, amounts):
        fields = zip(("nominalQuota", "borrowingLimit", "lendingLimit"), amounts, strict=False)
        return {"name": name} | {key: value for key, value in fields if value is not None}

    by_resources = {}
    for name, own in flavors.items():
        resources = [resource(key, each if isinstance(each, tuple) else (each,)) for key, each in own.items()]
        by_resources.setdefault(tuple(own), []).append({"name": name, "resources": resources})
    return [{"coveredResources": list(covered), "flavors": own} for covered, own in by_resources.items()]


def queue(name, cohort="all", spec=(), **flavors):
    """Open to the namespace of its name."""
    own = {"cohortName": cohort, "namespaceSelector": {"matchLabels": {NAME: name}}}
    own |= {"resourceGroups": groups(**flavors), **dict(spec)}
    return kueue("ClusterQueue", name, {key: value for key, value in own.items() if value is not None})


def local(namespace, target=None, name="jobs", **spec):
    return kueue("LocalQueue", name, {"clusterQueue": target or namespace, **spec}, namespace=namespace)


def namespace(name, labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def node(name, labels, allocatable, **spec):
    status = {"allocatable": allocatable, "nodeInfo": {"kubeletVersion": "v1.33.4-gke.100"}}
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **labels}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec, "status": status}


def empty_repo(root):
    """The project's catalogue and its Platform, and nothing more."""
    repo = Repo.example(root)
    settings = repo.read("platform/platform.yaml")
    for folder in ("platform", "environments", "tenants"):
        shutil.rmtree(root / folder)
    repo.write("platform/platform.yaml", settings)
    return repo


def export(objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}).encode()


def run_import(repo, objects, *options):
    path = repo.root.parent / "input.yaml"
    path.write_text(yaml.safe_dump_all(objects))
    return repo.run("import", path, *options)


def proposed(sources, objects, **options):
    """Without the gate, which takes most of the time."""
    return propose(sources, ImportRequest([("input.json", export(objects))], **options))


def imported(repo, objects, **options):
    result = proposed(read_sources(FolderTree(repo.root)), objects, **options)
    write_files(repo.root, result.files)
    return result


def specs(result):
    documents = (each for content in result.files.values() for each in objects_in(content))
    return {f"{each['kind']} {each['metadata']['name']}": each["spec"] for each in documents}


def said(result, topic, subject):
    notes = (each for each in result.proposal.notes if (each.topic, each.subject) == (topic, subject))
    return "\n".join(f"{each.field}: {each.message}" for each in notes)
