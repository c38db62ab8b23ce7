"""What `doctor` reads of a cluster. Checks share each list."""

from collections.abc import Sequence
from functools import cache

from gpuplane.cluster.client import Client, ref
from gpuplane.model.values import Json


class ClusterFacts:
    def __init__(self, client: Client) -> None:
        self._client, self._groups = client, client.api_versions()
        self._list = cache(client.list)

    def version(self) -> Json:
        return self._client.read("/version", "read its version")

    def groups(self) -> Sequence[str]:
        return self._groups

    def serves(self, api_version: str, kind: str) -> bool:
        return api_version in self._groups and self._client.serves(api_version, kind)

    def find(self, api_version: str, kind: str, name: str, namespace: str | None = None) -> Json | None:
        return self._client.find(ref(api_version, kind, name, namespace))

    def list(self, api_version: str, kind: str, *, labels: str = "", fields: str = "") -> Sequence[Json]:
        if not self.serves(api_version, kind):
            return []
        return self._list(api_version, kind, labels=labels, fields=fields)
