"""Renders health checks for the kinds that Argo CD has none for."""

import json
from collections.abc import Iterable
from pathlib import Path

from gpuplane.model.catalogue import Kind, Sign
from gpuplane.model.objects import KUEUE_GROUP

_KEY = "resource.customizations.health.{}_{}"


def health_checks(kinds: Iterable[Kind]) -> dict[str, str]:
    """Returns the Lua scripts for Kueue's queues and for these kinds, by their keys in `argocd-cm`."""
    queue, workload = (
        Path(__file__).with_name(f"{name}_health.lua").read_text("utf-8") for name in ("queue", "workload")
    )
    checks = {_KEY.format(KUEUE_GROUP, kind): queue for kind in ("ClusterQueue", "LocalQueue")}
    for kind in (kind for kind in kinds if kind.failed or kind.ready):
        queued = Sign(path=kind.suspend, values=[True]) if kind.suspend and kind.is_run else None
        signs = {"Degraded": kind.failed, "Suspended": queued, "Healthy": kind.ready}
        rows = "".join(f"  {status} = {_lua_table(sign)},\n" for status, sign in signs.items() if sign)
        checks[_KEY.format(kind.group, kind.kind)] = f"local signs = {{\n{rows}}}\n\n{workload}"
    return checks


def _lua_table(sign: Sign) -> str:
    """Formats a sign as a Lua table. kinds.yaml allows only plain words here, which JSON and Lua write alike."""
    if sign.condition:
        return f"{{ condition = {json.dumps(sign.condition)} }}"
    path, values = (", ".join(map(json.dumps, items)) for items in (sign.path, sign.values))
    return f"{{ path = {{ {path} }}, values = {{ {values} }} }}"
