"""Finds the most GPUs that a component could ask for, by putting other numbers through the pipeline."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from gpuplane.engines.cue_outline import Outline
from gpuplane.explain.results import Ceiling
from gpuplane.model.components import Component, Placed
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.quantities import UNIT
from gpuplane.pipeline.batch import TenantBuild
from gpuplane.pipeline.inputs import BuildInputs
from gpuplane.pipeline.single import build_beside

_LARGEST_BATCH = 256


@dataclass(frozen=True)
class _Size:
    """A number of GPUs that passes everything but, perhaps, the policies."""

    gpus: int
    placed: Placed
    broken_policies: set[str]


def ceilings_of(inputs: BuildInputs, build: TenantBuild, component: Component) -> list[Ceiling]:
    """Returns the most on the guarantee, and the most with borrowing if a trait allows that."""
    catalogue = inputs.catalogue
    kind = catalogue.types.get(component.type)
    if not kind or "gpus" not in Outline(catalogue.files, kind.folder).names_at(()):
        return []
    if str(component.parameters.get("gpus")) == "0" or component.raw_objects:
        return []
    borrowing = {name: trait for name, trait in catalogue.traits.items() if trait.borrows}
    others = {name: values for name, values in component.traits.items() if name not in borrowing}
    search = _Search(inputs, build, component.name)
    found = [Ceiling(search.most(replace(component, traits=others), borrowing=False))]
    usable = [trait for trait in borrowing.values() if trait.applies(kind)]
    if trait := min(usable, key=lambda trait: trait.name not in component.traits, default=None):
        traits = others | {trait.name: component.traits.get(trait.name, {})}
        most = search.most(replace(component, traits=traits), borrowing=True)
        found.append(Ceiling(most, trait.name, trait.needs_grant and trait.name not in build.tenant.traits))
    return found


class _Search:
    """Tries sizes of one component, with the rest of its tenant as it is."""

    def __init__(self, inputs: BuildInputs, base: TenantBuild, name: str) -> None:
        self._inputs, self._base = inputs, base
        self._errors_without = _errors(build_beside(inputs, base, name, [None]).builds[0].findings)
        """The errors that the tenant has without the component. They are no reason to refuse a size."""

    def most(self, component: Component, *, borrowing: bool) -> int | None:
        bounds = self._bounds(borrowing)
        counts = range(1, max(bounds.values(), default=0) + 1)
        tries = self._admitted(component, _first_tries(component, counts), with_policies=False)
        if not (smallest := next(tries, None)):
            return None
        # What the policies refuse at the smallest size too, such as an image, is no limit on the size.
        regardless = cache(lambda: next(self._admitted(component, [smallest.gpus])).broken_policies)
        for size in self._admitted(component, range(_bound(smallest.placed, bounds), smallest.gpus, -1)):
            if not size.broken_policies or size.broken_policies <= regardless():
                return size.gpus
        return smallest.gpus

    def _bounds(self, borrowing: bool) -> dict[str, int]:
        """Returns, for each hardware of the tenant, the GPUs above which nothing can pass."""
        tenant, environment, bounds = self._base.tenant, self._base.environment, {}
        for name, quota in tenant.quota.get(environment.env.name, {}).items():
            limit = environment.cohort.most(quota, name, tenant.department) if borrowing else quota.guarantee
            bounds[name] = limit.get(self._inputs.platform.hardware[name].resource or "", 0) // UNIT
        return bounds

    def _admitted(
        self, component: Component, counts: Iterable[int], with_policies: bool = True
    ) -> Iterator[_Size]:
        """Yields the sizes that only a policy could still refuse. They need not be adjacent."""
        for some in _growing_batches(counts):
            # Each version is a document of its own, so that its findings are not mixed with the others'.
            versions = [
                replace(
                    component,
                    parameters=component.parameters | {"gpus": gpus},
                    document=replace(component.document, document=gpus),
                )
                for gpus in some
            ]
            batch = build_beside(
                self._inputs, self._base, component.name, versions, with_policies=with_policies
            )
            refused, verdicts = (
                {origin.document for _, origin in _errors(batch.findings)},
                _errors(batch.verdicts),
            )
            for gpus, build in zip(some, batch.builds, strict=True):
                if (
                    build.manifests
                    and gpus not in refused
                    and _errors(build.findings) <= self._errors_without
                ):
                    yield _Size(gpus, build.placed[0], {rule for rule, at in verdicts if at.document == gpus})


def _first_tries(component: Component, counts: range) -> list[int]:
    """Lists where to look for a size that passes. What is refused at all of these is refused for another reason."""
    written = (str(component.parameters.get(field)) for field in ("nodes", "gpus"))
    numbers = {int(text) for text in written if re.fullmatch("[0-9]{1,9}", text)}
    return sorted({*counts[:_LARGEST_BATCH], *(number for number in numbers if number in counts)})


def _bound(placed: Placed, bounds: Mapping[str, int]) -> int:
    """Returns the largest size that is worth trying. Only with gpuMemory can the hardware change with the size."""
    item, placement = placed.contracted, placed.placement
    if placement is None or "gpuMemory" in item.parameters:
        return max(bounds.values())
    hardware = placement.hardware
    is_fixed = not item.type.spans_nodes or item.component.parameters.get("nodes")
    return min(bounds[hardware.name], placement.pods * hardware.gpus) if is_fixed else bounds[hardware.name]


def _growing_batches(counts: Iterable[int]) -> Iterator[list[int]]:
    """Cuts the sizes into batches. The answer is mostly among the first few, and each batch starts the engines."""
    rest, size = iter(counts), 4
    while batch := list(islice(rest, size)):
        yield batch
        size = min(4 * size, _LARGEST_BATCH)


def _errors(findings: Iterable[Finding]) -> set[tuple[str, Origin]]:
    return {(finding.rule, finding.origin) for finding in findings if finding.severity == "error"}
