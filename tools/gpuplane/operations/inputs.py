"""Everything about a build that is the same for all tenants."""

from collections.abc import Mapping
from dataclasses import dataclass

from gpuplane.gate.policy import Policies
from gpuplane.model.capacity import Cohort
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.platform import Platform
from gpuplane.model.release import Published
from gpuplane.model.tree import SourceTree
from gpuplane.model.values import Json


@dataclass(frozen=True)
class Inputs:
    tree: SourceTree
    catalogue: Catalogue
    platform: Platform
    policies: Policies
    targets: Mapping[str, Published | None]
    """The environments to build, with what each has published."""
    cohorts: Mapping[str, Cohort]
    """For those of them that the platform's findings do not keep from being rendered."""
    contexts: Mapping[str, Json]
    opa_url: str | None
    with_files: bool
