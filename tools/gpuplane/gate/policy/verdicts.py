"""Checks rendered files with the policies, and traces each verdict back to the author's source."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from gpuplane.engines.parallel import in_pieces
from gpuplane.gate.policy.evaluate import PolicyInput, evaluate
from gpuplane.gate.policy.files import Policies
from gpuplane.gate.policy.reach import narrowed, reads_other_tenants
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest
from gpuplane.model.values import Json

# It takes several runs of OPA to find each file on which a rule fails, so the search has limits.
_MOST_FAILING_FILES = 3
"""The search leaves a tenant after this many of its files. The tenant is refused by then."""
_MOST_FAILING_TENANTS = 5
"""If a rule fails on more tenants than this, the error is reported as the rule's."""
_MANY_TENANTS = 200
"""Sending up to this many tenants to OPA takes less time than finding out whether the policies need them."""


class _Outcome(NamedTuple):
    findings: list[Finding]
    policy_errors: list[Finding]
    failed: bool = False
    """Whether OPA stopped with an error."""


def check_policies(
    manifests: Sequence[Manifest], policies: Policies, contexts: Mapping[str, Json], opa_url: str | None
) -> tuple[list[Finding], list[Finding]]:
    """Returns the findings on the objects, and the errors in the policies themselves."""

    def check(some: Sequence[Manifest]) -> _Outcome:
        if opa_url:
            return _check(some, policies, contexts, opa_url)
        pieces = in_pieces(lambda piece: _check(piece, policies, contexts, None), some)
        return next((piece for piece in pieces if piece.failed), None) or _Outcome(
            [finding for piece in pieces for finding in piece.findings],
            [error for piece in pieces for error in piece.policy_errors],
        )

    findings, errors, failed = check(manifests)
    return (failed and _isolate(manifests, check)) or (findings, errors)


def _isolate(
    manifests: Sequence[Manifest], check: Callable[[Sequence[Manifest]], _Outcome]
) -> tuple[list[Finding], list[Finding]] | None:
    """Bisects the files to find those on which a rule fails, so that only their tenants are refused.

    Returns None if the rule fails on the platform's own objects, or on too many tenants.
    """
    findings, errors, failed = check([manifest for manifest in manifests if not manifest.lifecycle])
    if failed:
        return None
    refusals = Counter[str | None]()
    pending = [[manifest for manifest in manifests if manifest.lifecycle]]
    while pending:
        some = [manifest for manifest in pending.pop() if refusals[manifest.tenant] < _MOST_FAILING_FILES]
        outcome = check(some)
        if not outcome.failed:
            findings += outcome.findings
            errors += outcome.policy_errors
        elif half := len(some) // 2:
            pending += [some[half:], some[:half]]
        else:
            findings.append(_failed_on(some[0], outcome.policy_errors[0]))
            refusals[some[0].tenant] += findings[-1].severity == "error"
            if len(refusals) > _MOST_FAILING_TENANTS:
                return None
    return findings, errors


def _failed_on(manifest: Manifest, error: Finding) -> Finding:
    """Turns a policy's error into a finding on the component that caused it."""
    message = f"{error.origin.file} failed on {manifest.component_name}: {error.message.partition(': ')[2]}"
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
    evaluation, by_input = evaluate(policies, inputs, opa_url), list(subjects.values())
    findings = []
    for verdict in evaluation.verdicts:
        manifest, body = by_input[verdict.input_index][verdict.object_index]
        place = manifest.find(verdict.value, verdict.field, body)
        findings.append(
            manifest.finding(verdict.rule, verdict.message, place, verdict.help, verdict.severity)
        )
    return _Outcome(findings, evaluation.findings, evaluation.failed)
