"""What the launchers' operators refuse is refused at its author's line.

tests/containers/test_launchers.py gives the same raw objects to the real operators.
"""

from tests.catalogue.test_manifest import POD, TORCH_POD, add, manifest, raw
from tests.support.marks import assert_as_marked

SCHEMA = "# error[schema]"
NODE_POD = POD.replace("name: app", "name: node")
STEP = "metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}"


def job(name="a", fields="replicas: 1", spec="completions: 1", pod=POD, metadata="metadata: {}"):
    return f"{{name: {name}, {fields}, template: {{{metadata}, spec: {{{spec}, template: {pod}}}}}}}"


def job_set(*jobs, more="", name="a"):
    listed = "".join(f"\n  - {entry}" for entry in jobs or [job()])
    return raw("jobset.x-k8s.io/v1alpha2", "JobSet", f"spec:\n  {more}\n  replicatedJobs:{listed}", name)


def runtime(entry):
    rest = f"spec:\n  template:\n    spec:\n      replicatedJobs:\n      - {entry}"
    return raw("trainer.kubeflow.org/v1alpha1", "TrainingRuntime", rest)


def pytorch(role, name="a"):
    return raw("kubeflow.org/v1", "PyTorchJob", f"spec:\n  pytorchReplicaSpecs:\n    {role}", name)


def mpi(*roles, more=""):
    listed = "".join(f"\n    {role}" for role in roles or [f"Launcher: {{template: {POD}}}"])
    return raw("kubeflow.org/v2beta1", "MPIJob", f"spec:\n  {more}\n  mpiReplicaSpecs:{listed}")


def rules(*entries):
    return f"failurePolicy: {{rules: [{', '.join(f'{{action: FailJobSet, {entry}}}' for entry in entries)}]}}"


AFTER_A = "dependsOn: [{name: a, status: Ready}]"
LAUNCHER = f"Launcher: {{template: {POD}}}"
ACCEPTED = [
    job_set(job(), job("b", AFTER_A), more="coordinator: {replicatedJob: b}"),
    job_set(more=rules("name: 'a:b'", "targetReplicatedJobs: [a], onJobFailureReasons: [FailedIndexes]")),
    runtime(job(pod=NODE_POD, metadata=STEP)),
    pytorch(f"Worker: {{template: {TORCH_POD}}}"),
    mpi(LAUNCHER, f"Worker: {{replicas: 1, template: {POD}}}"),
]
REFUSED = [
    job_set(name=f"a.b {SCHEMA}: hyphens"),
    job_set(job(), f"{job()} {SCHEMA}: a name of its own"),
    job_set(f"{job('Big')} {SCHEMA}: in lower case"),
    job_set(f"{job(fields='groupName: a.b')} {SCHEMA}: groupName"),
    job_set(f"{job('b', AFTER_A)} {SCHEMA}: listed before", job()),
    job_set(more=f"network: {{subdomain: a.b}} {SCHEMA}: subdomain"),
    job_set(more=f"successPolicy: {{operator: All, targetReplicatedJobs: [b]}} {SCHEMA}: one of a"),
    job_set(more=f"{rules('targetReplicatedJobs: [b]')} {SCHEMA}: one of a"),
    job_set(more=f"{rules('name: out-of-time')} {SCHEMA}: letters, digits and _"),
    job_set(more=f"{rules('name: a', 'name: a')} {SCHEMA}: a name of its own"),
    job_set(more=f"{rules('onJobFailureReasons: [Evicted]')} {SCHEMA}: DeadlineExceeded"),
    job_set(more=f"coordinator: {{replicatedJob: b}} {SCHEMA}: one of a"),
    job_set(more=f"coordinator: {{replicatedJob: a, jobIndex: 1}} {SCHEMA}: has 1 replicas"),
    job_set(more=f"coordinator: {{replicatedJob: a, podIndex: 1}} {SCHEMA}: has 1 indexed completions"),
    runtime(f"{job(metadata=STEP)} {SCHEMA}: one called node"),
    runtime(f"{job(fields='replicas: 2', pod=NODE_POD, metadata=STEP)} {SCHEMA}: 1 in the step trainer"),
    pytorch(f"Worker: {{template: {POD}}} {SCHEMA}: one called pytorch"),
    pytorch(f"Worker: {{replicas: 0, template: {TORCH_POD}}} {SCHEMA}: at least 1"),
    pytorch(f"worker: {{template: {TORCH_POD}}} {SCHEMA}: under Worker"),
    pytorch(f"Worker: {{template: {TORCH_POD}}}", name=f"a.b {SCHEMA}: hyphens"),
    mpi(more=f"mpiImplementation: MVAPICH {SCHEMA}: OpenMPI"),
]
IGNORING = (
    "completions: 1, podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [1]}}]}"
)
NEVER_STARTED = [
    job_set(f"{job(spec='parallelism: 2')} {SCHEMA}: needs completions"),
    job_set(f"{job(pod=POD.replace('Never', 'Always'))} {SCHEMA}: OnFailure"),
    job_set(f"{job(spec=IGNORING, pod=POD.replace('restartPolicy: Never, ', ''))} {SCHEMA}: Never"),
    mpi(f"Launcher: {{replicas: 2, template: {POD}}} {SCHEMA}: must be 1"),
    mpi(f"Launcher: {{restartPolicy: Always, template: {POD}}} {SCHEMA}: OnFailure"),
    mpi(LAUNCHER, f"Worker: {{template: {POD}}} {SCHEMA}: replicas is missing"),
    mpi(LAUNCHER, f"Worker: {{replicas: 0, template: {POD}}} {SCHEMA}: at least 1"),
    mpi(more=f"slotsPerWorker: -1 {SCHEMA}: at least 0"),
    mpi(more=f"runPolicy: {{backoffLimit: -1}} {SCHEMA}: at least 0"),
    mpi(more=f"runPolicy: {{cleanPodPolicy: Some}} {SCHEMA}: Running"),
    mpi(f"Worker: {{replicas: 1, template: {POD}}}").replace(
        "Specs:", f"Specs: {SCHEMA}: Launcher is missing"
    ),
]
"""No webhook refuses these. Their operator then fails to make their pods."""


def test_raw_objects(lab):
    for index, text in enumerate([*ACCEPTED, *REFUSED, *NEVER_STARTED]):
        add(lab, f"case-{index}", manifest(text))
    assert_as_marked(lab, lab.check())


def groups(template, more=""):
    worker = POD.replace("restartPolicy: Never, ", "")
    rest = f"spec:\n  {more}\n  leaderWorkerTemplate:\n    workerTemplate: {worker}\n    {template}"
    return raw("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", rest)


def rolling(steps):
    return f"rolloutStrategy: {{type: RollingUpdate, rollingUpdateConfiguration: {{{steps}}}}}"


GROUPS = [
    groups("size: 3\n    subGroupPolicy: {subGroupSize: 2}", rolling("maxUnavailable: 0, maxSurge: 1")),
    groups(f"size: 0 {SCHEMA}: at least 1"),
    groups("size: 2", f"{rolling('maxUnavailable: 0')} {SCHEMA}: both be 0"),
    groups("size: 2", f"{rolling('partition: -1')} {SCHEMA}: at least 0"),
    groups(f"size: 5\n    subGroupPolicy: {{subGroupSize: 3}} {SCHEMA}: a divisor of 4 or 5"),
    groups(
        f"size: 4\n    subGroupPolicy: {{subGroupSize: 2, subGroupPolicyType: LeaderExcluded}} {SCHEMA}: of 3"
    ),
]


def test_raw_leader_worker_sets(lab):
    for index, text in enumerate(GROUPS):
        add(lab, f"case-{index}", manifest(text, head="lifecycle: service\ngpus: 8"))
    assert_as_marked(lab, lab.check())


def test_fields_of_the_wrong_type_stop_nothing(lab):
    odd = ["coordinator: 1", "failurePolicy: {rules: [1, {name: [a]}]}", "successPolicy: []", "network: a"]
    for index, line in enumerate(odd):
        add(lab, f"case-{index}", manifest(job_set(more=line)))
    assert {finding["rule"] for finding in lab.check().findings} == {"schema"}


def test_what_is_in_the_way_of_an_mpijob(lab):
    for name in ("saved", "ssh-auth", "mpi-job-config"):
        lab.component("team", name, "type: volume\nsize: 1Gi\nstorageClass: shared")
    cases = [
        "volumes: {saved: /etc/mpi-data}",
        f"volumes:\n  saved: /etc/mpi/ {SCHEMA}: its own files at /etc/mpi",
        f"volumes:\n  ssh-auth: /keys {SCHEMA}: a volume called ssh-auth",
        f"secrets:\n  keys: /etc/mpi-keys {SCHEMA}: its own files at /etc/mpi-keys",
        f"files:\n  /etc/mpi/params.conf: a {SCHEMA}: its own files",
        f"traits:\n- checkpoint:\n    volume: mpi-job-config {SCHEMA}: a volume called mpi-job-config",
        "envVars:\n  log.level: a # error[invalid-value]: would drop log.level",
    ]
    for index, text in enumerate(cases):
        lab.component("team", f"case-{index}", f"launcher: mpijob\ngpus: 16\n{text}")
    assert_as_marked(lab, lab.check())


def test_what_the_training_operator_would_overwrite(lab):
    cases = [
        "envVars: {PET_NNODES: 2, PET_NPROC_PER_NODE: 1}",
        "envVars:\n  PET_NNODES: '1:2' # error[invalid-value]: to 2",
        "envVars:\n  PET_NPROC_PER_NODE: {secret: a, key: b} # error[invalid-value]: as text",
    ]
    for index, text in enumerate(cases):
        lab.component("team", f"case-{index}", f"launcher: pytorchjob\ngpus: 16\n{text}")
    assert_as_marked(lab, lab.check())
