"""Reads an environment's live objects, with one list request for each kind."""

from collections.abc import Collection, Mapping
from functools import cache
from itertools import chain

from gpuplane.cluster.client import Client, in_parallel
from gpuplane.live.objects import owners, true_condition
from gpuplane.model import labels
from gpuplane.model.objects import KUEUE_GROUP, Identity, identity
from gpuplane.model.values import Json, dig

_FEW = 10
"""Up to this many objects of a kind are read one by one, which is less work than listing the whole kind."""


class Inventory:
    """Reads one environment's objects in one cluster."""

    def __init__(self, client: Client, env: str) -> None:
        self._client, self._env = client, env
        self._versions = client.api_versions()
        self._schemas = cache(self._read_schemas)
        self.admitted = cache(self._admitted)

    def objects(
        self, wanted: Mapping[Identity, Json], kinds: Collection[tuple[str, str]]
    ) -> dict[Identity, Json]:
        """Returns the objects of these kinds that have the environment's labels, and any that has a wanted name."""
        versions = {key[:2]: body["apiVersion"] for key, body in wanted.items()}
        lists = in_parallel(
            lambda kind: self.labelled(*kind, versions.get(kind)), sorted({*kinds, *versions})
        )
        live = {identity(body): body for found in lists for body in found}
        missing: dict[tuple[str, str], list[Json]] = {}
        for body in (body for key, body in wanted.items() if key not in live):
            missing.setdefault((body["apiVersion"], body["kind"]), []).append(body)
        possible = chain.from_iterable(in_parallel(self._possible, missing.values()))
        return live | {identity(body): body for body in in_parallel(self._client.find, possible) if body}

    def labelled(self, group: str, kind: str, version: str | None = None) -> list[Json]:
        """Lists the objects of one kind that have the environment's labels."""
        served = self._version_of(group, kind, version)
        return self._client.list(served, kind, labels=labels.for_environment(self._env)) if served else []

    def schema(self, api_version: str, kind: str) -> Json:
        """Returns a kind's OpenAPI schema. It is empty for Kubernetes' original groups, which publish no defaults."""
        return self._schemas(api_version).get(kind, {}) if "." in api_version else {}

    def _possible(self, missing: list[Json]) -> list[Json]:
        """Returns those of some missing objects, all of one kind, that may exist without our labels."""
        api_version, kind = missing[0]["apiVersion"], missing[0]["kind"]
        if len(missing) <= _FEW or not self._client.serves(api_version, kind):
            return missing
        present = set(map(identity, self._client.list(api_version, kind, metadata_only=True)))
        return [body for body in missing if identity(body) in present]

    def _version_of(self, group: str, kind: str, version: str | None = None) -> str | None:
        """Returns the first API version that serves a kind. If `version` is given, only that one counts."""
        in_group = (served for served in self._versions if served.rpartition("/")[0] == group)
        offered = (served for served in in_group if version in (None, served))
        return next((served for served in offered if self._client.serves(served, kind)), None)

    def _read_schemas(self, api_version: str) -> dict[str, Json]:
        document = self._client.read(f"/openapi/v3/apis/{api_version}", f"read the schemas of {api_version}")
        return {
            named["kind"]: schema
            for schema in dig(document, ("components", "schemas"), {}).values()
            for named in schema.get("x-kubernetes-group-version-kind", ())
        }

    def _admitted(self) -> set[str]:
        """Returns the uids of the objects whose Workloads Kueue has admitted."""
        version = self._version_of(KUEUE_GROUP, "Workload")
        return {
            uid
            for workload in (self._client.list(version, "Workload") if version else ())
            if true_condition(workload, "Admitted")
            for uid in owners(workload)
        }
