"""The most GPUs that a component could ask for, found by putting other numbers through the gate itself."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from gpuplane.compile.contracts import apply_contracts
from gpuplane.compile.placement import place
from gpuplane.compile.templates import render_components
from gpuplane.engines.cue_outline import Outline
from gpuplane.explain.results import Ceiling
from gpuplane.gate.policy.verdicts import check_policies
from gpuplane.model.components import Component, Contracted, Placed
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.manifests import Manifest
from gpuplane.model.quantities import UNIT
from gpuplane.model.values import Json
from gpuplane.pipeline.tenant_build import TenantBuild

_LARGEST_BATCH = 256
_Bounds = Mapping[str, int]


@dataclass(frozen=True)
class _Size:
    gpus: int
    placed: Placed
    manifests: Sequence[Manifest]


def ceilings_of(unit: TenantBuild, component: Component) -> list[Ceiling]:
    """On the guarantee, and borrowing if a trait allows that. `unit` is rendered, and not yet completed."""
    catalogue = unit.inputs.catalogue
    kind = catalogue.types.get(component.type)
    if not kind or "gpus" not in Outline(catalogue.files, kind.folder).names_at(()):
        return []
    if str(component.parameters.get("gpus")) == "0" or component.raw_objects:
        return []
    borrowing = [each for each in catalogue.traits.values() if each.borrows]
    modest = {
        name: each for name, each in component.traits.items() if name not in (t.name for t in borrowing)
    }
    trial = _Trial(unit, component.name)
    found = [Ceiling(trial.most(replace(component, traits=modest), borrowing=False))]
    usable = [each for each in borrowing if each.applies(kind)]
    if trait := min(usable, key=lambda each: each.name not in component.traits, default=None):
        traits = modest | {trait.name: component.traits.get(trait.name, {})}
        most = trial.most(replace(component, traits=traits), borrowing=True)
        found.append(Ceiling(most, trait.name, trait.needs_grant and trait.name not in unit.tenant.traits))
    return found


class _Trial:
    def __init__(self, unit: TenantBuild, name: str) -> None:
        """Errors that the tenant has without the component are no reason to refuse a number."""
        keeper = unit.keeper
        self._rest = replace(
            unit,
            contracted=[each for each in unit.contracted if each.component.name != name],
            manifests=[each for each in unit.manifests if each.component_name != name],
            keeper=keeper
            and replace(keeper, kept=[each for each in keeper.kept if each.component_name != name]),
        )
        self._anyway = _refusals(self._gated([]))

    def most(self, component: Component, *, borrowing: bool) -> int | None:
        bounds = self._bounds(borrowing)
        counts = range(1, max(bounds.values(), default=0) + 1)
        if not (smallest := next(self._admitted(component, _first_tries(component, counts), bounds), None)):
            return None
        counts = range(_bound(smallest.placed, bounds), smallest.gpus, -1)
        descending = chain(self._admitted(component, counts, bounds), [smallest])
        top = next(descending)
        # What the policies refuse at the smallest size too, such as an image, is no limit on the size.
        regardless, at_top = self._broken_policies([smallest, top])
        if at_top <= regardless:
            return top.gpus
        smaller = list(descending)
        broken = self._broken_policies(smaller)
        return next(each.gpus for each, rules in zip(smaller, broken, strict=True) if rules <= regardless)

    def _bounds(self, borrowing: bool) -> dict[str, int]:
        """By the tenant's hardware, the GPUs above which nothing can pass."""
        tenant, target, bounds = self._rest.tenant, self._rest.target, {}
        for name, quota in tenant.quota.get(target.env.name, {}).items():
            limit = target.cohort.most(quota, name, tenant.department) if borrowing else quota.guarantee
            bounds[name] = limit.get(self._rest.inputs.platform.hardware[name].resource or "", 0) // UNIT
        return bounds

    def _admitted(self, component: Component, counts: Iterable[int], bounds: _Bounds) -> Iterator[_Size]:
        """The sizes that pass all layers but policy. They need not be adjacent."""
        inputs = self._rest.inputs
        for batch in _growing_batches(counts):
            # Each is a document of its own, by which its manifests and findings are told apart.
            variants = [
                replace(
                    component,
                    parameters=component.parameters | {"gpus": gpus},
                    document=replace(component.document, document=gpus),
                )
                for gpus in batch
            ]
            contracted = apply_contracts(variants, inputs.catalogue)[0]
            placed = [each for item in contracted if (each := self._placed(item, bounds))]
            manifests, findings = render_components(placed, inputs.catalogue, inputs.platform)
            refused = {origin.document for _, origin in _refusals(findings)}
            for each in placed:
                gpus = each.contracted.parameters["gpus"]
                own = [manifest for manifest in manifests if manifest.origin.document == gpus]
                if own and gpus not in refused and _refusals(self._gated(own)) <= self._anyway:
                    yield _Size(gpus, each, own)

    def _placed(self, item: Contracted, bounds: _Bounds) -> Placed | None:
        """None also where it is plainly too large, which saves rendering it."""
        unit = replace(self._rest, contracted=[*self._rest.contracted, item], findings=[])
        alone, _ = place(item, unit.tenant, unit.target.env, unit.inputs.platform, unit.target.settings)
        if not (placement := alone and alone.placement):
            return None
        hardware = placement.hardware
        if item.parameters["gpus"] > min(placement.pods * hardware.gpus, bounds[hardware.name]):
            return None
        return next((each for each in unit.place() if each.contracted is item), None)

    def _gated(self, manifests: Sequence[Manifest]) -> list[Finding]:
        unit = replace(self._rest, manifests=[*self._rest.manifests, *manifests], findings=[])
        unit.complete()
        unit.gate()
        return unit.findings

    def _broken_policies(self, sizes: Sequence[_Size]) -> list[set[str]]:
        inputs, target = self._rest.inputs, self._rest.target
        numbered = [
            replace(manifest, component=None, origin=Origin("", index))
            for index, size in enumerate(sizes)
            for manifest in size.manifests
        ]
        contexts: Json = {target.env.name: target.context | {"published": {}}}
        broken: list[set[str]] = [set() for _ in sizes]
        for rule, origin in _refusals(check_policies(numbered, inputs.policies, contexts, None)[0]):
            broken[origin.document].add(rule)
        return broken


def _first_tries(component: Component, counts: range) -> list[int]:
    """Where to look for a size that passes. What is refused at all of these is refused for another reason."""
    written = (str(component.parameters.get(field)) for field in ("nodes", "gpus"))
    stated = {int(text) for text in written if re.fullmatch("[0-9]{1,9}", text)}
    return sorted({*counts[:_LARGEST_BATCH], *(each for each in stated if each in counts)})


def _bound(placed: Placed, bounds: _Bounds) -> int:
    """Only with gpuMemory can another size be placed on other hardware."""
    item, placement = placed.contracted, placed.placement
    if placement is None or "gpuMemory" in item.parameters:
        return max(bounds.values())
    hardware = placement.hardware
    is_fixed = not item.type.spans_nodes or item.component.parameters.get("nodes")
    return min(bounds[hardware.name], placement.pods * hardware.gpus) if is_fixed else bounds[hardware.name]


def _growing_batches(counts: Iterable[int]) -> Iterator[list[int]]:
    """The answer is mostly among the first few, and each batch costs a start of cue."""
    rest, size = iter(counts), 16
    while batch := list(islice(rest, size)):
        yield batch
        size = min(4 * size, _LARGEST_BATCH)


def _refusals(findings: Sequence[Finding]) -> set[tuple[str, Origin]]:
    return {(each.rule, each.origin) for each in findings if each.severity == "error"}
