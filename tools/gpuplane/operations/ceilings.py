"""The most GPUs that a component could ask for, found by putting other numbers through the gate itself."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpuplane.compile.contracts import apply_contracts
from gpuplane.compile.placement import place
from gpuplane.compile.templates import render_components
from gpuplane.gate.verdicts import check_policies
from gpuplane.model.components import Component, Contracted
from gpuplane.model.explanations import Ceiling
from gpuplane.model.findings import Finding, Origin, has_errors
from gpuplane.model.manifests import Manifest
from gpuplane.model.outline import Outline
from gpuplane.model.quantities import UNIT
from gpuplane.model.values import Json
from gpuplane.operations.unit import Unit

_AT_ONCE = 256


def ceilings_of(unit: Unit, component: Component) -> list[Ceiling]:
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
    def __init__(self, unit: Unit, name: str) -> None:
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
        counts = range(1, self._bound(borrowing) + 1)
        descending = self._admitted(component, counts[::-1])
        if not (top := next(descending, None)):
            return None
        # What the policies refuse at the smallest size too, such as an image, is no limit on the size.
        regardless, at_top = self._broken_policies([next(self._admitted(component, counts))[1], top[1]])
        if at_top <= regardless:
            return top[0]
        smaller = dict(descending)
        broken = self._broken_policies(list(smaller.values()))
        return next(gpus for gpus, rules in zip(smaller, broken, strict=True) if rules <= regardless)

    def _bound(self, borrowing: bool) -> int:
        """No more can pass on any of the tenant's hardware."""
        tenant, target, bounds = self._rest.tenant, self._rest.target, [0]
        for name, quota in tenant.quota.get(target.env.name, {}).items():
            limit = target.cohort.most(quota, name, tenant.department) if borrowing else quota.guarantee
            bounds.append(limit.get(self._rest.inputs.platform.hardware[name].resource or "", 0) // UNIT)
        return max(bounds)

    def _admitted(self, component: Component, counts: Sequence[int]) -> Iterator[tuple[int, list[Manifest]]]:
        """The numbers that pass all layers but policy, with what each renders. They need not be adjacent."""
        inputs = self._rest.inputs
        for start in range(0, len(counts), _AT_ONCE):
            variants = [
                replace(component, parameters=component.parameters | {"gpus": gpus})
                for gpus in counts[start : start + _AT_ONCE]
            ]
            for item in filter(self._is_worth_rendering, apply_contracts(variants, inputs.catalogue)[0]):
                unit = replace(self._rest, contracted=[*self._rest.contracted, item], findings=[])
                placed = [each for each in unit.place() if each.contracted is item]
                manifests, findings = render_components(placed, inputs.catalogue, inputs.platform)
                if (
                    manifests
                    and not has_errors(findings)
                    and _refusals(self._gated(manifests)) <= self._anyway
                ):
                    yield item.parameters["gpus"], manifests

    def _is_worth_rendering(self, item: Contracted) -> bool:
        unit = self._rest
        placed, _ = place(item, unit.tenant, unit.target.env, unit.inputs.platform, unit.target.settings)
        placement = placed and placed.placement
        return bool(placement and item.parameters["gpus"] <= placement.pods * placement.hardware.gpus)

    def _gated(self, manifests: Sequence[Manifest]) -> list[Finding]:
        unit = replace(self._rest, manifests=[*self._rest.manifests, *manifests], findings=[])
        unit.complete()
        unit.gate()
        return unit.findings

    def _broken_policies(self, renderings: Sequence[Sequence[Manifest]]) -> list[set[str]]:
        """All go into one batch, each as a document of its own, by which its findings are told apart."""
        inputs, target = self._rest.inputs, self._rest.target
        numbered = [
            replace(manifest, component=None, origin=Origin("", index))
            for index, manifests in enumerate(renderings)
            for manifest in manifests
        ]
        contexts: Json = {target.env.name: target.context | {"published": {}}}
        broken: list[set[str]] = [set() for _ in renderings]
        for rule, origin in _refusals(check_policies(numbered, inputs.policies, contexts, None)[0]):
            broken[origin.document].add(rule)
        return broken


def _refusals(findings: Sequence[Finding]) -> set[tuple[str, Origin]]:
    return {(each.rule, each.origin) for each in findings if each.severity == "error"}
