"""Reads the names of a tenant's published queues."""

from dataclasses import dataclass

from gpuplane.load.yaml_text import parse
from gpuplane.model.manifests import tenancy_path
from gpuplane.model.release import PublishedState
from gpuplane.model.tree import is_file


@dataclass(frozen=True)
class PublishedQueues:
    """The names that a tenant's namespace and queues have in all the clusters of one environment."""

    namespace: str
    cluster: str
    local: str


def published_queues(published: PublishedState, tenant: str) -> PublishedQueues | None:
    """Returns the names, or None if the tenant has no queue. Of its file, only the LocalQueue is parsed."""
    for cluster in published.release.clusters:
        if is_file(published.tree, path := tenancy_path(cluster, tenant)):
            for text in published.tree.read(path).split(b"\n---\n"):
                if b"\nkind: LocalQueue\n" in text:
                    [queue] = parse(text).documents
                    metadata = queue["metadata"]
                    return PublishedQueues(
                        metadata["namespace"], queue["spec"]["clusterQueue"], metadata["name"]
                    )
    return None
