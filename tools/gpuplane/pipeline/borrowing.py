"""Warns of runs that must borrow what other tenants' services always hold.

It is the only check that looks at several tenants' components, so it runs after the batches and only ever warns.
A build of some tenants compiles other tenants' services only for such a run, and only until it has found enough.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from gpuplane.gate.lenders import Demand, demand_of, lenders_of, unmet
from gpuplane.load.components import load_components
from gpuplane.model.findings import Finding
from gpuplane.pipeline.batch import Batch, TenantBuild
from gpuplane.pipeline.inputs import BuildInputs, EnvironmentBuild
from gpuplane.pipeline.steps import run_pipeline

_FIRST_LENDERS = 4


def check_borrowers(inputs: BuildInputs, demands: Mapping[tuple[str, str], Demand]) -> Iterator[Finding]:
    """Checks the tenants that were built. `demands` has theirs, by environment and tenant."""
    for env, environment in inputs.environments.items() if inputs.platform.lenders_known else ():
        known = {tenant: demand for (name, tenant), demand in demands.items() if name == env}
        runs = [run for demand in known.values() for run in demand.borrowers]
        for hardware in sorted({run.hardware for run in runs}):
            own = [run for run in runs if run.hardware == hardware]
            unread = [name for name in lenders_of(environment.cohort, hardware) if name not in known]
            count = _FIRST_LENDERS
            # A lender that has not been read counts as lending nothing, so a run that fits is known to fit.
            while (findings := list(unmet(own, environment.cohort, known))) and unread:
                known |= _read_services(inputs, environment, unread[:count])
                unread, count = unread[count:], count * 4
            yield from findings


def _read_services(
    inputs: BuildInputs, environment: EnvironmentBuild, tenants: Sequence[str]
) -> dict[str, Demand]:
    """Compiles all but the runs of some tenants. Their findings are not this build's concern."""
    builds = list(_service_builds(inputs, environment, tenants))
    run_pipeline(Batch(inputs, builds, whole_tenants=False), with_policies=False)
    return {
        build.tenant.name: demand_of(build.valid, build.tenant, environment.cohort, inputs.catalogue)
        for build in builds
    }


def _service_builds(
    inputs: BuildInputs, environment: EnvironmentBuild, tenants: Iterable[str]
) -> Iterator[TenantBuild]:
    types = inputs.catalogue.types
    for name in tenants:
        sources = load_components(inputs.tree, name, inputs.platform.environment_names)
        components = [
            component
            for component in sources.components
            if component.env == environment.env.name and component.type in types
            if types[component.type].chosen_by(component.parameters).lifecycle != "run"
        ]
        yield TenantBuild(environment, inputs.platform.tenants[name], sources, None, components, components)
