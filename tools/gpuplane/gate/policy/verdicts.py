"""Checks rendered files with the policies, and traces each verdict back to the author's source."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from gpuplane.engines.limits import MOST_FAILING_TENANTS, OverrunError
from gpuplane.engines.parallel import in_pieces
from gpuplane.gate.places import Places
from gpuplane.gate.policy.evaluate import PolicyInput, Verdict, evaluate
from gpuplane.gate.policy.files import FOLDER, Policies
from gpuplane.gate.policy.mistakes import find_mistakes
from gpuplane.gate.policy.overrun import last_position, stopped_rule
from gpuplane.gate.policy.reach import narrowed, reads_other_tenants
from gpuplane.model import rules
from gpuplane.model.errors import OutsideError
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest
from gpuplane.model.values import Json

# It takes several runs of OPA to find each file on which a rule fails, so the search has limits.
_MOST_FAILING_FILES = 3
"""The search leaves a tenant after this many of its files. The tenant is refused by then."""
_MANY_TENANTS = 200
"""Sending up to this many tenants to OPA takes less time than finding out whether the policies need them."""


class _Outcome(NamedTuple):
    findings: list[Finding]
    policy_errors: list[Finding]


def check_policies(
    manifests: Sequence[Manifest], policies: Policies, contexts: Mapping[str, Json], opa_url: str | None
) -> tuple[list[Finding], list[Finding]]:
    """Returns the findings on the objects, and the errors in the policies themselves.

    A tenant on whose components OPA passes a limit gets a finding, and all others are still checked.
    """

    def check(some: Sequence[Manifest]) -> _Outcome:
        if opa_url:
            return _check(some, policies, contexts, opa_url)
        pieces = in_pieces(lambda piece: _check(piece, policies, contexts, None), some)
        failed = next((piece for piece in pieces if piece.policy_errors), None)
        return failed or _Outcome([finding for piece in pieces for finding in piece.findings], [])

    findings, errors, stopped, pending = list[Finding](), list[Finding](), set[str](), [manifests]
    while pending:
        some = pending.pop()
        try:
            outcome = check(some)
            if outcome.policy_errors and not find_mistakes(policies.modules):
                outcome = _isolate(some, check) or outcome
        except OverrunError as overrun:
            suspect = _stopped_at(overrun, some)
            named = stopped_rule(policies, contexts[suspect.env], suspect.objects)
            if not named and len(parts := _divided(some, _owner(suspect))) > 1:
                pending += parts
                continue
            named = named or OverrunError(f"a rule in {FOLDER}/", overrun.excess)
            if not (owner := _owner(suspect)) or len(stopped := stopped | {owner}) > MOST_FAILING_TENANTS:
                raise OutsideError(str(named)) from None
            findings.append(_unchecked(suspect, named))
            # A finding on a published file is only a warning, so the tenant's new files must still be checked.
            is_refused = suspect.published is None
            pending.append(
                [item for item in some if _owner(item) != owner or not (is_refused or item.published)]
            )
        else:
            findings += outcome.findings
            errors += outcome.policy_errors
    return findings, errors


def _owner(manifest: Manifest) -> str:
    """Returns the tenant whose Components made a file, or "" if it is the platform's."""
    return (manifest.tenant or "") if manifest.lifecycle else ""


def _stopped_at(overrun: OverrunError, manifests: Sequence[Manifest]) -> Manifest:
    """Returns the file at which OPA was stopped. If it was still reading its input, that is the largest."""
    reached = (manifest for manifest in manifests if (manifest.env, manifest.path) == overrun.subject)
    return next(reached, None) or max(manifests, key=lambda manifest: len(str(manifest.objects)))


def _divided(manifests: Sequence[Manifest], suspect: str) -> list[list[Manifest]]:
    """Divides files that pass a limit only together: into the suspect's, and two halves of the other owners'."""
    others = sorted(set(map(_owner, manifests)) - {suspect})
    groups = filter(None, ({suspect}, set(others[::2]), set(others[1::2])))
    return [[manifest for manifest in manifests if _owner(manifest) in group] for group in groups]


def _unchecked(manifest: Manifest, overrun: OverrunError) -> Finding:
    """Makes the finding for a component on which OPA was stopped. It counts in every environment."""
    message = f"{manifest.component_name} cannot be checked: {overrun.summary}"
    help = "make it smaller, or ask the platform team to make that rule cheaper"
    return replace(manifest.finding(rules.UNCHECKED, message, manifest.origin, help), envs=())


def _isolate(
    manifests: Sequence[Manifest], check: Callable[[Sequence[Manifest]], _Outcome]
) -> _Outcome | None:
    """Bisects the files to find those on which a rule fails, so that only their tenants are refused.

    Returns None if the rule fails on the platform's own objects, or on too many tenants.
    """
    findings, errors = check([manifest for manifest in manifests if not manifest.lifecycle])
    if errors:
        return None
    refusals = Counter[str | None]()
    pending = [[manifest for manifest in manifests if manifest.lifecycle]]
    while pending:
        some = [manifest for manifest in pending.pop() if refusals[manifest.tenant] < _MOST_FAILING_FILES]
        outcome = check(some)
        if not outcome.policy_errors:
            findings += outcome.findings
        elif half := len(some) // 2:
            pending += [some[half:], some[:half]]
        else:
            findings.append(_failed_on(some[0], outcome.policy_errors[0]))
            refusals[some[0].tenant] += findings[-1].severity == "error"
            if len(refusals) > MOST_FAILING_TENANTS:
                return None
    return _Outcome(findings, [])


def _failed_on(manifest: Manifest, error: Finding) -> Finding:
    """Turns a policy's error into a finding on the component that caused it."""
    reason = error.message.partition(": ")[2] or error.message
    message = f"{error.origin.file} failed on {manifest.component_name}: {reason}"
    help = "change the value that makes it fail, or ask the platform team to fix the policy"
    return manifest.finding(error.rule, message, manifest.origin, help)


def _check(
    manifests: Sequence[Manifest], policies: Policies, contexts: Mapping[str, Json], opa_url: str | None
) -> _Outcome:
    """Checks these files in one run of OPA, with one PolicyInput for each environment."""
    subjects: dict[str, list[tuple[Manifest, Json]]] = {}
    for manifest in manifests:
        subjects.setdefault(manifest.env, []).extend((manifest, body) for body in manifest.objects)
    if not subjects:
        return _Outcome([], [])
    is_large = any(len(contexts[env]["tenants"]) > _MANY_TENANTS for env in subjects)
    narrow = is_large and not reads_other_tenants(policies.modules)
    inputs = []
    for env, pairs in subjects.items():
        objects, files = [body for _, body in pairs], [f"{env}/{manifest.path}" for manifest, _ in pairs]
        context = narrowed(contexts[env], objects) if narrow else contexts[env]
        inputs.append(PolicyInput(context, objects, files))
    by_input = list(subjects.values())
    try:
        evaluation = evaluate(policies, inputs, opa_url)
    except OverrunError as overrun:
        if position := last_position(overrun):
            manifest, _ = by_input[position[0]][position[1]]
            overrun.subject = manifest.env, manifest.path
        raise
    findings: list[Finding] = []
    by_object = groupby(evaluation.verdicts, lambda verdict: (verdict.input_index, verdict.object_index))
    for (number, index), verdicts in by_object:
        findings += _findings(verdicts, *by_input[number][index])
    return _Outcome(findings, evaluation.findings)


def _findings(verdicts: Iterable[Verdict], manifest: Manifest, body: Json) -> Iterator[Finding]:
    """Turns the verdicts on one object into findings at its author's lines."""
    places = manifest.component and Places(manifest.component, body)
    for verdict in verdicts:
        names_trait = verdict.field == "traits" and verdict.value
        if places and verdict.path is not None and not names_trait:
            place = places.of(verdict.path, verdict.field)
        else:
            place = manifest.find(verdict.value, verdict.field, body)
        yield manifest.finding(verdict.rule, verdict.message, place, verdict.help, verdict.severity)
