"""Putting rendered files before the policies, and tracing each verdict back to its author."""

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

# Each file on which a rule errs costs several runs of OPA to find.
_MOST_ERRING_FILES = 3
"""Of one tenant, which is refused by then."""
_MOST_ERRING_TENANTS = 5
"""Beyond these, it is the rule that is at fault."""
_MANY_TENANTS = 200
"""Sending fewer to OPA takes less time than finding out whether the policies need them."""


class _Judged(NamedTuple):
    findings: list[Finding]
    faults: list[Finding]
    erred: bool = False


def check_policies(
    manifests: Sequence[Manifest], policies: Policies, contexts: Mapping[str, Json], opa_url: str | None
) -> tuple[list[Finding], list[Finding]]:
    """Findings on the objects, and faults of the policies themselves."""

    def judge(some: Sequence[Manifest]) -> _Judged:
        if opa_url:
            return _judge(some, policies, contexts, opa_url)
        pieces = in_pieces(lambda piece: _judge(piece, policies, contexts, None), some)
        return next((each for each in pieces if each.erred), None) or _Judged(
            [finding for each in pieces for finding in each.findings],
            [fault for each in pieces for fault in each.faults],
        )

    findings, faults, erred = judge(manifests)
    return (erred and _isolate(manifests, judge)) or (findings, faults)


def _isolate(
    manifests: Sequence[Manifest], judge: Callable[[Sequence[Manifest]], _Judged]
) -> tuple[list[Finding], list[Finding]] | None:
    """A rule that errs on one tenant's values refuses that tenant, and no other. None if it errs more widely."""
    findings, faults, erred = judge([each for each in manifests if not each.lifecycle])
    if erred:
        return None
    refusals = Counter[str | None]()
    pending = [[each for each in manifests if each.lifecycle]]
    while pending:
        some = [each for each in pending.pop() if refusals[each.tenant] < _MOST_ERRING_FILES]
        judged = judge(some)
        if not judged.erred:
            findings += judged.findings
            faults += judged.faults
        elif half := len(some) // 2:
            pending += [some[half:], some[:half]]
        else:
            findings.append(_unjudged(some[0], judged.faults[0]))
            refusals[some[0].tenant] += findings[-1].severity == "error"
            if len(refusals) > _MOST_ERRING_TENANTS:
                return None
    return findings, faults


def _unjudged(manifest: Manifest, fault: Finding) -> Finding:
    message = f"{fault.origin.file} errs on {manifest.component_name}: {fault.message.partition(': ')[2]}"
    help = "change the value that it trips over, or ask the platform team to mend the policy"
    return manifest.finding(fault.rule, message, manifest.origin, help)


def _judge(
    manifests: Sequence[Manifest], policies: Policies, contexts: Mapping[str, Json], opa_url: str | None
) -> _Judged:
    subjects: dict[str, list[tuple[Manifest, Json]]] = {}
    for manifest in manifests:
        subjects.setdefault(manifest.env, []).extend((manifest, body) for body in manifest.objects)
    if not subjects:
        return _Judged([], [])
    is_large = any(len(contexts[env]["tenants"]) > _MANY_TENANTS for env in subjects)
    if is_large and not reads_other_tenants(policies.modules):
        contexts = {
            env: narrowed(contexts[env], (body for _, body in pairs)) for env, pairs in subjects.items()
        }
    batches = [
        PolicyInput(
            contexts[env], [body for _, body in pairs], [f"{env}/{manifest.path}" for manifest, _ in pairs]
        )
        for env, pairs in subjects.items()
    ]
    evaluation, by_batch = evaluate(policies, batches, opa_url), list(subjects.values())
    findings = []
    for verdict in evaluation.verdicts:
        manifest, body = by_batch[verdict.batch][verdict.index]
        place = manifest.find(verdict.value, verdict.field, body)
        findings.append(
            manifest.finding(verdict.rule, verdict.message, place, verdict.help, verdict.severity)
        )
    return _Judged(findings, evaluation.findings, evaluation.erred)
