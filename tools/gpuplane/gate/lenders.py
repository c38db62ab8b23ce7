"""Compares what a run must borrow with what the lenders' services leave."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gpuplane.gate.admission import is_queued_run
from gpuplane.model import rules
from gpuplane.model.capacity import Cohort, lendable
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import Finding, listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Tenant
from gpuplane.model.quantities import Resources, less, readable, shortfall, total


@dataclass(frozen=True)
class Borrower:
    """A run that is larger than its tenant's guarantee leaves, and that fits when every other tenant is idle."""

    manifest: Manifest
    tenant: str
    hardware: str
    need: Resources


@dataclass(frozen=True)
class Demand:
    """What one tenant in one environment takes from its cohort."""

    held: Mapping[str, Resources]
    """What its services hold at their fewest replicas, by hardware."""
    borrowers: Sequence[Borrower]


def demand_of(manifests: Sequence[Manifest], tenant: Tenant, cohort: Cohort, catalogue: Catalogue) -> Demand:
    """Sums up one tenant's work in one environment."""
    held: dict[str, Resources] = {}
    runs = []
    for manifest in (manifest for manifest in manifests if manifest.workloads):
        name, need = manifest.workloads[0].hardware, total(workload.least for workload in manifest.workloads)
        if not is_queued_run(manifest):
            held[name] = total((held.get(name, {}), need))
        elif catalogue.borrows(manifest.traits):
            runs.append(Borrower(manifest, tenant.name, name, need))
    quotas, borrowers = tenant.quota.get(cohort.env.name, {}), []
    for run in (run for run in runs if run.hardware in quotas):
        quota, used = quotas[run.hardware], held.get(run.hardware, {})
        most = cohort.most(quota, run.hardware, tenant.department)
        if shortfall(run.need, less(quota.guarantee, used)) and not shortfall(run.need, less(most, used)):
            borrowers.append(run)
    return Demand(held, borrowers)


def lenders_of(cohort: Cohort, hardware: str) -> list[str]:
    """Lists the tenants that lend some of one hardware, starting with those that lend the most."""
    resource = cohort.platform.hardware[hardware].main_resource
    lent = {name: lendable(quota.guarantee, quota) for name, quota in cohort.quotas(hardware).items()}
    return sorted((name for name in lent if any(lent[name].values())), key=lambda name: -lent[name][resource])


def unmet(runs: Sequence[Borrower], cohort: Cohort, demands: Mapping[str, Demand]) -> Iterator[Finding]:
    """Warns of each run, all of one hardware, that does not fit beside everybody's services.

    A tenant that is not in `demands` counts as holding its whole guarantee. To the rest of the cohort, a queue whose
    services hold a part of its guarantee is like an idle queue with that much less.
    """
    platform, env, hardware = cohort.platform, cohort.env, cohort.platform.hardware[runs[0].hardware]
    quotas, reduced = cohort.quotas(hardware.name), {}
    for name, quota in quotas.items():
        held = demands[name].held.get(hardware.name, {}) if name in demands else quota.guarantee
        left = {resource: max(0, amount) for resource, amount in less(quota.guarantee, held).items()}
        reduced[name] = replace(quota, guarantee=left)
    tenants = {
        name: replace(platform.tenants[name], quota={env.name: {hardware.name: quota}})
        for name, quota in reduced.items()
    }
    busy = Cohort(replace(platform, tenants=tenants), env)
    holders: dict[str, list[tuple[int, str]]] = {}
    for run in runs:
        most = busy.most(reduced[run.tenant], hardware.name, tenants[run.tenant].department)
        if not (resource := shortfall({name: run.need.get(name, 0) for name in hardware.node}, most)):
            continue
        if resource not in holders:
            holders[resource] = sorted(
                (-amount, name)
                for name in lenders_of(cohort, hardware.name)
                if (
                    amount := quotas[name].guarantee.get(resource, 0)
                    - reduced[name].guarantee.get(resource, 0)
                )
            )
        available = readable(resource, most.get(resource, 0))
        message = (
            f"{run.manifest.component_name} needs {hardware.amount(resource, run.need[resource])} in {env.name}, "
            f"and {run.tenant} can get at most {available} while the lenders' services run"
        )
        largest = (f"{readable(resource, -amount)} in {name}" for amount, name in holders[resource][:6])
        help = (
            f"services hold {listing(largest)}{', and more' if len(holders[resource]) > 6 else ''}. It waits until "
            f"they shrink. Ask for no more than {available}, or for more quota in {tenants[run.tenant].origin.file}"
        )
        place = run.manifest.at(resource if resource in ("cpu", "memory") else "gpus", "gpus")
        yield run.manifest.finding(rules.LENDERS_BUSY, message, place, help, "warning")
