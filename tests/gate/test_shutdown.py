"""No pod outlasts its quota by more than the Platform's maxGracePeriod."""

import pytest

from tests.catalogue.test_manifest import POD, add, job, manifest, raw
from tests.release.small import PLATFORM, add_run, publish, runs
from tests.support.marks import assert_as_marked

TOO_LONG = "# error[grace-too-long]"
LINGERS = "# error[lingering-pods]"


def mpi_job(policy):
    specs = f"mpiReplicaSpecs: {{Launcher: {{replicas: 1, template: {POD}}}}}"
    return raw("kubeflow.org/v2beta1", "MPIJob", f"spec:\n  {policy}\n  {specs}")


def ray_job(field):
    head = f"rayClusterSpec: {{headGroupSpec: {{rayStartParams: {{}}, template: {POD}}}}}"
    rest = f"spec:\n  {field}\n  shutdownAfterJobFinishes: true\n  {head}\n  submitterPodTemplate: {POD}"
    return raw("ray.io/v1", "RayJob", rest)


def test_every_way_to_linger_is_refused_at_its_line(lab):
    lab.component("team", "longest", "gracePeriod: 15m")
    lab.component("team", "week", f"timeLimit: 7d\ngracePeriod: 7d {TOO_LONG}")
    lab.component("team", "served", f"type: inference-service\ngpus: 1\ngracePeriod: 15m1s {TOO_LONG}")
    lab.component("team", "saved", "type: volume\nsize: 1Gi\nstorageClass: shared")
    saving = f"gracePeriod: 1m\ntraits:\n- checkpoint:\n    volume: saved\n    gracePeriod: 1h {TOO_LONG}"
    lab.component("team", "saving", saving)
    add(lab, "pod", manifest(job(pod=f"terminationGracePeriodSeconds: 901 {TOO_LONG}")))
    for probe in ("livenessProbe", "startupProbe"):
        written = (
            f"{probe}:\n            tcpSocket: {{port: 80}}\n            terminationGracePeriodSeconds: 901"
        )
        add(lab, probe.lower(), manifest(job(container=f"{written} {TOO_LONG}")))
    add(lab, "doubled", manifest(job(spec=f"podReplacementPolicy: TerminatingOrFailed {LINGERS}")))
    add(lab, "workers", manifest(mpi_job(f"runPolicy: {{cleanPodPolicy: None}} {LINGERS}")))
    add(lab, "late", manifest(ray_job("ttlSecondsAfterFinished: 600 # error[no-reruns]")))
    strategy = "{onSuccess: {policy: DeleteNone}, onFailure: {policy: DeleteNone}}"
    add(lab, "never", manifest(ray_job(f"deletionStrategy: {strategy} {LINGERS}")))
    result = lab.check()
    assert_as_marked(lab, result)
    assert "week may take 7d to shut down, and the platform allows 15m" in result.out


def test_raw_runs_get_defaults_under_which_their_pods_end(lab):
    add(lab, "plain", manifest(job()))
    add(lab, "workers", manifest(mpi_job("slotsPerWorker: 1")))
    rendered = lab.render()
    assert rendered.one("Job")["spec"]["podReplacementPolicy"] == "Failed"
    assert rendered.one("MPIJob")["spec"]["runPolicy"]["cleanPodPolicy"] == "Running"


@pytest.mark.parametrize(("limit", "refused"), [("2h", []), ("119m", ["grace-too-long"])])
def test_the_limit_is_the_platforms_and_holds_for_a_types_own_value(lab, limit, refused):
    lab.edit("components/training-job/schema.cue", '*"5m"', '*"2h"')
    lab.edit(PLATFORM, "  defaultPriority:", f"  maxGracePeriod: {limit}\n  defaultPriority:")
    lab.component("team", "run")
    assert [finding["rule"] for finding in lab.check().findings] == refused


def test_a_lower_limit_leaves_a_published_run_as_it_is(fresh):
    add_run(fresh, "vision", "detect", more="gracePeriod: 15m", env="dev")
    publish(fresh)
    before = runs(fresh, "dev", "vision")
    fresh.edit(PLATFORM, "  defaultPriority:", "  maxGracePeriod: 10m\n  defaultPriority:")
    findings = publish(fresh)["findings"]
    assert [(finding["rule"], finding["severity"]) for finding in findings] == [("grace-too-long", "warning")]
    assert runs(fresh, "dev", "vision") == before
