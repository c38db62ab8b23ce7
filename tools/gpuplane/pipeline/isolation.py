"""Builds a batch so that a failure on one tenant's components holds back only that tenant.

The failure is a contract or template that passes a limit, or an exception in any step. The tenant is found by
bisection, and the batch is built again as if that tenant's files could not be read. The policies do their own search,
in `gate/policy/verdicts.py`.
"""

import os
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from gpuplane.engines.limits import MOST_FAILING_TENANTS, OverrunError, short_time_limit
from gpuplane.load.components import TenantSources, load_components
from gpuplane.model import rules
from gpuplane.model.components import Component
from gpuplane.model.errors import GpuplaneError
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.tree import TENANT_FILE
from gpuplane.pipeline.batch import load_batch
from gpuplane.pipeline.inputs import BuildInputs
from gpuplane.pipeline.results import Build, collect
from gpuplane.pipeline.steps import run_pipeline

Item = TypeVar("Item")

_UNREAD = TenantSources(components=[], findings=[], failed=None)


def build_isolating(inputs: BuildInputs, tenants: Sequence[str], *, with_shared: bool = False) -> Build:
    """Builds some tenants. One whose components make a step fail gets a finding, and the others are built."""
    held: dict[str, TenantSources] = {}
    while True:
        try:
            return collect(run_pipeline(load_batch(inputs, tenants, with_shared=with_shared, loaded=held)))
        except Exception as error:
            suspects = [name for name in tenants if name not in held]
            if not (suspects and _may_come_from_input(error)) or len(held) == MOST_FAILING_TENANTS:
                raise
            if finding := _Search(inputs, error).blame(suspects):
                held[str(finding.tenant)] = replace(_UNREAD, findings=[finding])
                continue
            if len(suspects) == 1 or not isinstance(error, OverrunError):
                raise
        # The tenants pass the limit only together.
        result = build_isolating(inputs, tenants[::2], with_shared=with_shared)
        result.add(build_isolating(inputs, tenants[1::2]))
        return result


def _may_come_from_input(error: Exception) -> bool:
    """Says whether a component can have caused an error. GPUPLANE_DEBUG asks for the traceback of a bug instead."""
    is_bug = not isinstance(error, GpuplaneError | OSError | MemoryError)
    return isinstance(error, OverrunError) or (is_bug and not os.environ.get("GPUPLANE_DEBUG"))


class _Search:
    """Looks for the tenant and the component that caused an error."""

    def __init__(self, inputs: BuildInputs, error: Exception) -> None:
        self._inputs, self._error = inputs, error

    def blame(self, tenants: Sequence[str]) -> Finding | None:
        """Returns the finding for a tenant that fails by itself, and does not fail without its components."""
        if isinstance(self._error, OverrunError) and self._error.subject:
            tenant, name = self._error.subject
            named = (component for component in self._components(tenant) if component.name == name)
            return _finding(tenant, next(named, None), self._error)
        tenant = _first_failing(tenants, self._failure)
        error = self._failure([tenant]) if len(tenants) > 1 else self._error
        if error is None or self._failure([tenant], {tenant: _UNREAD}):
            return None

        def fails(components: Sequence[Component]) -> object:
            return self._failure([tenant], {tenant: replace(_UNREAD, components=list(components))})

        components = self._components(tenant)
        return _finding(tenant, _first_failing(components, fails) if components else None, error)

    def _components(self, tenant: str) -> list[Component]:
        """Returns a tenant's components, or none if reading them is what fails."""
        with suppress(Exception):
            return load_components(
                self._inputs.tree, tenant, self._inputs.platform.environment_names
            ).components
        return []

    def _failure(self, tenants: Sequence[str], loaded: Mapping[str, TenantSources] = {}) -> Exception | None:
        """Builds some tenants, and returns the error if that fails."""
        with_policies = not isinstance(self._error, OverrunError)
        try:
            collect(
                run_pipeline(load_batch(self._inputs, tenants, loaded=loaded), with_policies=with_policies)
            )
        except Exception as error:
            if not _may_come_from_input(error):
                raise
            return error
        return None


def _first_failing(items: Sequence[Item], fails: Callable[[Sequence[Item]], object]) -> Item:
    """Returns the first item that fails together with those before it. All of them together are known to fail."""
    with short_time_limit():
        return items[bisect_left(range(1, len(items)), True, key=lambda count: bool(fails(items[:count])))]


def _finding(tenant: str, component: Component | None, error: Exception) -> Finding:
    if isinstance(error, OverrunError):
        reason, help = error.summary, "make it smaller, or ask the platform team to fix that file"
    else:
        reason = f"gpuplane failed with {error!r:.200}"
        help = "this is a bug in gpuplane; set GPUPLANE_DEBUG=1 for the details to report"
    subject = component.name if component else f"the components of {tenant}"
    origin = component.at() if component else Origin(f"tenants/{tenant}/{TENANT_FILE}").at("metadata", "name")
    return Finding(rules.UNCHECKED, f"{subject} cannot be checked: {reason}", origin, help, tenant=tenant)
