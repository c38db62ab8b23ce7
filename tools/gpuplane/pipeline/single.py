"""Builds a Component that is in no folder, beside all else that its tenant has.

The platform is whatever the inputs were made from: a working folder, or what an environment has published.
"""

from collections.abc import Sequence
from dataclasses import replace

from gpuplane.model.components import Component
from gpuplane.pipeline.batch import Batch, TenantBuild
from gpuplane.pipeline.inputs import BuildInputs
from gpuplane.pipeline.steps import run_pipeline


def build_beside(
    inputs: BuildInputs,
    base: TenantBuild,
    name: str,
    versions: Sequence[Component | None],
    *,
    with_policies: bool = True,
) -> Batch:
    """Builds each version of a component by itself, in the place of the component of that name, if there is one.

    `base` has been through the pipeline, and is not changed. The batch has one build for each version, with only
    that version's manifests. None stands for the tenant without the component.
    """
    others = [component for component in base.components if component.name != name]
    beside = [
        manifest for manifest in base.valid if not manifest.lifecycle or manifest.component_name != name
    ]
    published = base.published and replace(
        base.published, kept=[manifest for manifest in base.published.kept if manifest.component_name != name]
    )
    builds = [
        TenantBuild(
            base.environment,
            base.tenant,
            base.sources,
            published,
            components=[*others, *pending],
            pending=pending,
            beside=beside,
            volumes={key: volume for key, volume in base.volumes.items() if key != name},
            refused=base.refused - {name},
        )
        for pending in ([version] if version else [] for version in versions)
    ]
    return run_pipeline(Batch(inputs, builds, whole_tenants=False), with_policies=with_policies)
