"""Replaces the defaults of Kubernetes and its operators under which pods keep GPUs that Kueue no longer counts."""

from gpuplane.model.catalogue import Kind
from gpuplane.model.pods import pod_templates
from gpuplane.model.values import Json, dig, ensure

_KUBEFLOW = "kubeflow.org"
_WITH_JOBS = ("batch", "jobset.x-k8s.io", "trainer.kubeflow.org")
"""The groups whose kinds have each pod template in the spec of a Job."""


def end_pods_with_quota(body: Json, kind: Kind) -> list[str]:
    """Makes an object's pods end with its quota. Returns the fields in which the object asks for something else."""
    conflicts = []
    if kind.group == _KUBEFLOW and kind.pods:
        policy = ensure(body, "spec", "runPolicy")
        # By default the workers of a finished run go on. See `setDefaultsRunPolicy` in the MPI operator's
        # pkg/apis/kubeflow/v2beta1/default.go, and `SetDefaults_PyTorchJob` in the training operator.
        if policy.setdefault("cleanPodPolicy", "Running") == "None":
            conflicts.append("cleanPodPolicy")
    for _, path, _ in pod_templates(body, kind) if kind.group in _WITH_JOBS else ():
        # By default a deleted pod is replaced while it still runs, unless the Job has a podFailurePolicy.
        # See `PodReplacementPolicy` in k8s.io/api/batch/v1/types.go.
        job = dig(body, path[:-1])
        if not job.get("podFailurePolicy") and job.setdefault("podReplacementPolicy", "Failed") != "Failed":
            conflicts.append("podReplacementPolicy")
    if kind.kind == "RayJob" and body["spec"].get("deletionStrategy"):
        # Kueue frees the quota when the job ends, and this can keep its cluster. See `Finished` in Kueue's
        # pkg/controller/jobs/rayjob/rayjob_controller.go. A policy refuses ttlSecondsAfterFinished, which can too.
        conflicts.append("deletionStrategy")
    return conflicts
