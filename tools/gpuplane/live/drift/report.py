"""Formats the results of `drift` and `apply`, as text and as JSON data."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from gpuplane.live.drift.results import Action, ActionResult, Drift, FieldChange
from gpuplane.model.findings import listing
from gpuplane.model.objects import identity, title
from gpuplane.model.values import Json
from gpuplane.write.terminal import counted, one_line, styled

_WIDEST_VALUE = 240
_STYLES = {"create": "good", "delete": "removed", "conflict": "error"}
_TALLIES = {"manual": "for a person", "conflict": "in conflict"}


def drift_text(env: str, commit: str | None, drifts: Sequence[Drift], colour: bool) -> str:
    source = (
        f"env/{env} at {commit[:12]}" if commit else f"the working tree, since {env} has published nothing"
    )
    lines = [f"Compared with {source}."]
    for drift in drifts:
        lines += [
            "",
            styled(one_line(f"Cluster {drift.cluster} (context {drift.context})"), "strong", colour),
        ]
        for action in drift.actions:
            verb = styled(action.verb.ljust(8), _STYLES.get(action.verb, "warning"), colour)
            lines.append(
                f"  {verb} {one_line(title(action.body))}{action.note and f': {one_line(action.note)}'}"
            )
            lines += (f"{'':13}{one_line(_change(change))}" for change in action.changes)
        if drift.kept:
            lines.append(f"  No longer rendered, and kept: {one_line(listing(map(title, drift.kept), 6))}")
        verbs = Counter(action.verb for action in drift.actions)
        tally = ", ".join(f"{count:,} {_TALLIES.get(verb, f'to {verb}')}" for verb, count in verbs.items())
        lines.append(f"  {counted(drift.compared, 'object')}: {tally or styled('no drift', 'good', colour)}.")
    return "\n".join(lines) + "\n"


def drift_data(env: str, commit: str | None, drifts: Sequence[Drift]) -> Json:
    clusters = [
        {
            "cluster": drift.cluster,
            "context": drift.context,
            "objects": drift.compared,
            "actions": list(map(_action, drift.actions)),
            "kept": list(map(_address, drift.kept)),
        }
        for drift in drifts
    ]
    source = "published" if commit else "working-tree"
    return {"environment": env, "source": source, "commit": commit, "clusters": clusters}


def outcomes_text(cluster: str, outcomes: Sequence[ActionResult]) -> Iterator[str]:
    """Yields a line for each action that failed or was left to a person, and then the cluster's totals."""
    for outcome in outcomes:
        if outcome.result in ("failed", "left"):
            yield one_line(f"{outcome.result}: {title(outcome.action.body)}: {outcome.reason}")
    results = Counter(outcome.result for outcome in outcomes)
    tally = ", ".join(f"{count:,} {result}" for result, count in sorted(results.items()))
    yield f"Cluster {cluster}: {tally or 'nothing to do'}."


def outcomes_data(outcomes: Sequence[ActionResult]) -> list[Json]:
    return [
        _action(outcome.action) | {"result": outcome.result, "reason": outcome.reason} for outcome in outcomes
    ]


def _change(change: FieldChange) -> str:
    by = f" (by {', '.join(change.by)})" if change.by else ""
    if change.wanted is None:
        return f"- {change.field}: {_value(change.live)}{by}"
    if change.live is None:
        return f"+ {change.field}: {_value(change.wanted)}"
    return f"~ {change.field}: {_value(change.live)}{by} -> {_value(change.wanted)}"


def _value(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _WIDEST_VALUE else f"{text[:_WIDEST_VALUE]}…"


def _address(body: Json) -> Json:
    _, kind, namespace, name = identity(body)
    return {"apiVersion": body["apiVersion"], "kind": kind, "namespace": namespace or None, "name": name}


def _action(action: Action) -> Json:
    fields = list(map(asdict, action.changes))
    return {"action": action.verb, **_address(action.body), "fields": fields, "note": action.note}
