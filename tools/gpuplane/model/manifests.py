"""Rendered objects, grouped as they are written, with their origin beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gpuplane.model import labels
from gpuplane.model.catalogue import Lifecycle
from gpuplane.model.components import Component
from gpuplane.model.findings import Finding, Origin, Severity
from gpuplane.model.pods import Workload
from gpuplane.model.values import Json, dig


def shared_folder(cluster: str) -> str:
    return f"clusters/{cluster}/shared"


def tenancy_folder(cluster: str, tenant: str) -> str:
    return f"clusters/{cluster}/tenants/{tenant}/tenancy"


def workloads_folder(cluster: str, tenant: str) -> str:
    return f"clusters/{cluster}/tenants/{tenant}/workloads"


@dataclass(frozen=True)
class Manifest:
    """One file of an environment."""

    env: str
    cluster: str | None
    """None for what goes to Argo CD's own cluster."""
    path: str
    objects: Sequence[Json]
    origin: Origin
    tenant: str | None = None
    component: Component | None = None
    lifecycle: Lifecycle | None = None
    """Set for what a component renders."""
    workloads: Sequence[Workload] = ()
    published: bytes | None = field(default=None, repr=False)
    """Set where the file stays as it was published."""

    @property
    def name(self) -> str:
        """For a component's file, the name that its objects are given."""
        return self.path.rpartition("/")[2].removesuffix(".yaml")

    @property
    def component_name(self) -> str:
        return self.component.name if self.component else labels.of(self.objects[0], labels.COMPONENT)

    @property
    def traits(self) -> list[str]:
        listed = dig(self.objects[0], ("metadata", "annotations", labels.TRAITS), "")
        return listed.split(",") if listed else []

    @property
    def claims(self) -> list[Json]:
        return [body for body in self.objects if body["kind"] == "PersistentVolumeClaim"]

    @property
    def single_node_claims(self) -> list[str]:
        return [
            claim["metadata"]["name"]
            for claim in self.claims
            if not {"ReadWriteMany", "ReadOnlyMany"} & set(dig(claim, ("spec", "accessModes"), ()))
        ]

    def at(self, *fields: str) -> Origin:
        """The first of these fields that the author wrote."""
        return self.component.at_first(*fields) if self.component else self.origin

    def find(self, text: str | None, field: str | None = None) -> Origin:
        if self.component:
            return self.component.find(text, field)
        return self.origin.at("spec", field) if field else self.origin.at("metadata", "name")

    def finding(
        self, rule: str, message: str, origin: Origin, help: str = "", severity: Severity = "error"
    ) -> Finding:
        """Nobody can change a published run, so what is found in one only warns."""
        severity = severity if self.published is None else "warning"
        owner = self.tenant if self.lifecycle else None
        return Finding(rule, message, origin, help, severity, (self.env,), owner)
