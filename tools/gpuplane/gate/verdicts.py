"""Putting rendered files before the policies, and tracing each verdict back to its author."""

from collections.abc import Mapping, Sequence

from gpuplane.gate.policy import Batch, Policies, evaluate
from gpuplane.gate.policy_reach import narrowed, reads_other_tenants
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest
from gpuplane.model.values import Json


def check_policies(
    manifests: Sequence[Manifest], policies: Policies, contexts: Mapping[str, Json], opa_url: str | None
) -> tuple[list[Finding], list[Finding]]:
    """Findings on the objects, and faults of the policies themselves."""
    subjects: dict[str, list[tuple[Manifest, Json]]] = {}
    for manifest in manifests:
        subjects.setdefault(manifest.env, []).extend((manifest, body) for body in manifest.objects)
    if not subjects:
        return [], []
    if not reads_other_tenants(policies):
        contexts = {
            env: narrowed(contexts[env], (body for _, body in pairs)) for env, pairs in subjects.items()
        }
    batches = [
        Batch(contexts[env], [body for _, body in pairs], [f"{env}/{manifest.path}" for manifest, _ in pairs])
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
    return findings, evaluation.findings
