"""All the catalogue's examples, rendered for one cluster that has every add-on."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from gpuplane.load.folder import FolderTree
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.platform import Cluster
from gpuplane.model.pods import workloads
from gpuplane.pipeline.sources import read_sources
from tests.golden.test_catalogue import ACCEPTED, lab_with, name_of
from tests.support.repo import Repo, Result
from tests.testbed.client import ref

EXAMPLES = [name_of(example) for example in ACCEPTED]
"""Each is also the name of its tenant."""


@dataclass(frozen=True)
class Showcase:
    repo: Repo
    result: Result
    catalogue: Catalogue
    cluster: Cluster

    @classmethod
    def render(cls, root):
        """Only a tenant that the gate refuses under `restricted` gets the weaker level of Pod Security."""
        repo = lab_with(root, ACCEPTED)
        for name in EXAMPLES:
            repo.edit(f"tenants/{name}/tenant.yaml", "podSecurity: baseline", "podSecurity: restricted")
        for name in {finding["file"].split("/")[1] for finding in repo.check().findings} & {*EXAMPLES}:
            repo.edit(f"tenants/{name}/tenant.yaml", "podSecurity: restricted", "podSecurity: baseline")
        result = repo.render()
        assert result.findings == [], result.out
        sources = read_sources(FolderTree(root))
        return cls(repo, result, sources.catalogue, sources.platform.clusters["main"])

    def objects(self, example):
        return self.result.objects(f"/{example}/workloads/")

    def workloads(self, example):
        return workloads(self.objects(example), self.catalogue)

    def install_platform(self, client):
        """Everything but the components."""
        objects = [*self.result.objects("/shared/"), *self.result.objects("/tenancy/")]
        client.apply(ref("v1", "Namespace", "monitoring"))
        in_parallel(client, lambda own, obj: own.apply(obj), [o for o in objects if o["kind"] == "Namespace"])
        in_parallel(client, lambda own, obj: own.apply(obj), [o for o in objects if o["kind"] != "Namespace"])
        for quota in (obj for obj in objects if obj["kind"] == "ResourceQuota"):
            # Until its controller has counted, a quota refuses everything that it covers.
            client.wait(quota, "to be counted", lambda live: live["status"].get("used"))


def in_parallel(client, request, items, threads=4):
    """`request(client, item)` for each item, in order, with a connection for each thread."""

    def share(start):
        own = client.for_thread()
        return [request(own, item) for item in items[start::threads]]

    with ThreadPoolExecutor(threads) as pool:
        shares = list(pool.map(share, range(threads)))
    return [shares[index % threads][index // threads] for index in range(len(items))]
