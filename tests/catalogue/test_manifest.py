"""Raw objects: what is made of them, what is refused and at which line, and how each kind is counted."""

import textwrap

import pytest

from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

SIZE = "{requests: {cpu: 1, memory: 1Gi}, limits: {memory: 1Gi, nvidia.com/gpu: 8}}"
CONTAINER = f'name: app, image: "ghcr.io/acme/app:v1", resources: {SIZE}'
POD = f"{{spec: {{restartPolicy: Never, containers: [{{{CONTAINER}}}]}}}}"
TORCH_POD = POD.replace("name: app", "name: pytorch")


def manifest(*objects, head="lifecycle: run\ngpus: 8"):
    items = "".join("\n- " + textwrap.indent(each.strip(), "  ").lstrip() for each in objects)
    return f"type: manifest\nreason: A test.\n{head}\nobjects:{items}"


def raw(api_version, kind, rest, name="a", metadata="", mark=""):
    head = f"apiVersion: {api_version}\nkind: {kind} {mark}\nmetadata:\n  name: {name}\n  {metadata}\n"
    return head + rest


def job(name="a", metadata="", spec="", pod="", container="", size=SIZE, mark=""):
    rest = f"""spec:
  {spec}
  template:
    spec:
      restartPolicy: Never
      {pod}
      containers:
        - name: app {mark}
          image: ghcr.io/acme/app:v1
          resources: {size}
          {container}"""
    return raw("batch/v1", "Job", rest, name, metadata)


def add(lab, name, spec):
    lab.add(f"tenants/team/{name}.yaml", "Component", name, f"{spec}\nenv: prod")


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("raw"))
    linked = job(
        "linked",
        spec="backoffLimit: 3",
        pod="subdomain: peers\n      volumes: [{name: a, configMap: {name: a}}, {name: b, configMap: {name: b}}]",
        container='args: [peers, "$(nameOf:linked)-0.$(nameOf:peers)", "1e-5", 0100, no]\n          tty: true',
    )
    peers = raw("v1", "Service", "spec: {clusterIP: None, selector: {job-name: linked}}", "peers")
    add(lab, "linked", manifest(linked, peers, raw("v1", "ConfigMap", "data: {name: a}")))
    web = raw("apps/v1", "Deployment", f"spec: {{template: {POD.replace('Never', 'Always')}}}", "web")
    add(lab, "server", manifest(web, head="gpus: 8"))
    add(lab, "settings", manifest(raw("v1", "ConfigMap", "data: {a: b}"), head=""))
    return lab.render()


def test_a_runs_objects_are_renamed_and_references_follow(rendered):
    job, service, settings = rendered.objects("/linked-")
    run, pod = job["metadata"]["labels"]["gpuplane.dev/name"], job["spec"]["template"]["spec"]
    assert [each["metadata"]["name"] for each in (job, service, settings)] == [
        run,
        f"{run}-peers",
        f"{run}-a",
    ]
    assert (pod["subdomain"], settings["data"]) == (f"{run}-peers", {"name": "a"})
    assert [(each["name"], each["configMap"]["name"]) for each in pod["volumes"]] == [
        ("a", f"{run}-a"),
        ("b", "b"),
    ]
    assert pod["containers"][0]["args"][:2] == ["peers", f"{run}-0.{run}-peers"]
    assert service["spec"]["selector"] == {"job-name": run, "gpuplane.dev/name": run}


def test_scalars_keep_their_types(rendered):
    job = rendered.one("Job", "/linked-")["spec"]
    [container] = job["template"]["spec"]["containers"]
    assert (container["args"][2:], container["tty"]) == (["1e-5", "0100", "no"], True)
    assert job["backoffLimit"] == 3


def test_a_services_objects_keep_their_names_and_are_stamped(rendered):
    deployment = rendered.one("Deployment", name="web")
    assert deployment["spec"]["selector"] == {"matchLabels": {"gpuplane.dev/name": "server"}}
    assert deployment["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "team-queue"
    assert deployment["metadata"]["annotations"]["gpuplane.dev/reason"] == "A test."
    assert rendered.one("ConfigMap", "/settings.yaml", "a")["metadata"]["namespace"] == "team-prod"


# Each follows a sound Job with the same keys, at whose lines nothing may be reported.
FAULTY = [
    raw("v1", "Pod", "", mark="# error[unknown-kind]"),
    raw("v1", "Secret", "", mark="# error[unknown-kind]"),
    raw("rbac.authorization.k8s.io/v1", "RoleBinding", "", mark="# error[unknown-kind]"),
    raw("kueue.x-k8s.io/v1beta2", "LocalQueue", "", mark="# error[unknown-kind]"),
    raw("external-secrets.io/v1", "ExternalSecret", "", mark="# error[invalid-value]: trait external-secret"),
    raw("v1", "PersistentVolumeClaim", "", mark="# error[invalid-value]: type volume"),
    raw("v1", "Service", "spec:\n  ports: [{port: 80}]\n  type: NodePort # error[service-types]"),
    raw("v1", "Service", "spec:\n  ports: [null] # error[schema]: is empty"),
    raw("v1", "Service", "spec: {selector: {a: b}} # error[schema]: spec.ports is missing"),
    raw(
        "serving.kserve.io/v1beta1",
        "InferenceService",
        "spec:\n  predictor:\n    containers: [{name: 3, image: a}] # error[schema]: must be text",
    ),
    raw(
        "jobset.x-k8s.io/v1alpha2",
        "JobSet",
        f"spec:\n  replicatedJobs: [{{name: a, template: {{spec: {{template: {POD}}}}}}}]\n"
        "  selector: {matchLabels: 3} # error[schema]: does not match",
    ),
    raw("v1", "ConfigMap", "data:\n  rate: 0.10 # error[schema]: put it in quotes"),
    job(
        pod="volumes: [{name: a, secret: {secretName: a, defaultMode: 0444}}] # error[schema]: decimal, as 292"
    ),
    job(pod="volumes: [{name: a, secret: {secretName: a, defaultMode: 755}}] # error[schema]: from 0 to 511"),
    job(metadata="namespace: vision-prod # error[platform-field]"),
    job(metadata="ownerReferences: [] # error[unknown-field]"),
    job(metadata="labels:\n    a: b\n    cost/project: vision # error[invalid-value]: the platform sets"),
    job(metadata="labels:\n    kueue.x-k8s.io/prebuilt-workload-name: a # error[invalid-value]"),
    job(metadata="annotations:\n    argocd.argoproj.io/hook: Sync # error[invalid-value]"),
    job(spec="suspend: false # error[platform-field]"),
    job(spec="ttlSecondsAfterFinished: 1 # error[no-reruns]"),
    job(spec="selector: {matchLabels: {a: b}} # error[schema]: does not match"),
    job(spec="selector: {matchLabels: {cost/project: team}} # error[hidden-pods]: Kubernetes makes"),
    job(spec="paralelism: 2 # error[schema]: parallelism"),
    job(pod="tolerations: [{key: reserved, operator: Exists}] # error[tolerations]"),
    job(pod="serviceAccountName: admin # error[invalid-value]: serviceAccountAnnotations"),
    job(pod="nodeSelector: {pool: a} # error[invalid-value]: choose `hardware`"),
    job(spec="selector: {} # error[hidden-pods]"),
    job(
        metadata="labels: {cost/center: a} # error[invalid-value]", pod="affinity: {} # error[invalid-value]"
    ),
    job(pod="priorityClassName: system-node-critical # error[placement]"),
    job(pod="priority: 1000000 # error[placement]: the component's `priority`"),
    job(pod="volumes: [{name: a, nfs: {server: 192.0.2.1, path: /}}] # error[volume-types]: of type nfs"),
    job(pod="volumes: [{name: a, ephemeral: {}}] # error[volume-types]: of type ephemeral"),
    job(spec="managedBy: example.com/other # error[hidden-pods]: never start"),
    raw(
        "jobset.x-k8s.io/v1alpha2",
        "JobSet",
        "spec:\n  replicatedJobs:\n  - name: a\n    template:\n      spec:\n"
        f"        template: {POD}\n        managedBy: example.com/other # error[hidden-pods]: never start",
    ),
    raw(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        "spec:\n  scaleTargetRef: {kind: Deployment, name: chat} # error[invalid-value]: one of these",
    ),
    job(pod="hostNetwork: true # error[host-access]"),
    job(container="securityContext: {privileged: true} # error[privileges]"),
    job(container="args: [$(nameOf:b)] # error[invalid-value]: names none of the objects"),
    job(container="command: train # error[schema]"),
    job(size="{limits: {memory: 64GB}} # error[schema]: 64GB is not a quantity"),
    job(spec="parallelism: -1 # error[schema]: a whole number"),
    job(size="{} # error[resources]: lacks limits.memory, requests.cpu, requests.memory"),
]


def test_a_fault_is_reported_at_its_own_line(lab):
    for index, faulty in enumerate(FAULTY):
        add(lab, f"case-{index}", manifest(job("sound", metadata="namespace: team-prod"), faulty))
    add(
        lab,
        "lasting",
        manifest(job(), head="gpus: 8\nlifecycle: service # error[wrong-lifecycle]: set lifecycle"),
    )
    add(lab, "modest", manifest(job(), head="lifecycle: run\ngpus: 1 # error[invalid-value]: is 8"))
    unplaced = job().replace("containers:", "containers: # error[invalid-value]: add `gpus`")
    add(lab, "unplaced", manifest(unplaced, head="lifecycle: run"))
    add(lab, "unexplained", manifest(job()).replace("A test.", "' ' # error[invalid-value]: a few words"))
    claims = (
        "storageClassName: gold # error[invalid-value]: offers: cephfs, rbd",
        "storageClassName: rbd\n  volumeName: theirs # error[claim-sources]: data of others",
        "storageClassName: rbd\n  dataSourceRef: {kind: A, name: a, namespace: vision-prod} # error[claim-sources]",
    )
    for index, claim in enumerate(claims):
        spec = (
            f"spec:\n  {claim}\n  accessModes: [ReadWriteOnce]\n  resources: {{requests: {{storage: 1Gi}}}}"
        )
        add(lab, f"claim-{index}", manifest(raw("v1", "PersistentVolumeClaim", spec, f"c{index}"), head=""))
    frozen = raw("v1", "ConfigMap", "immutable: true # error[invalid-value]: no later change")
    add(lab, "frozen", manifest(frozen, head=""))
    podless = "traits: [topology: {within: rack}] # error[invalid-value]: runs no pods"
    add(lab, "podless", manifest(raw("v1", "ConfigMap", ""), head=podless))
    muddled = manifest(job(container="env: {A: b}"))
    add(lab, "muddled", muddled.replace("objects:", "objects: # error[schema]: has the wrong type"))
    selector = "selector: {matchLabels: {a: b}} # error[schema]: does not match"
    astray = raw(
        "apps/v1", "Deployment", f"spec:\n  template: {POD.replace('Never', 'Always')}\n  {selector}"
    )
    add(lab, "astray", manifest(astray, head="gpus: 8"))
    assert_as_marked(lab, lab.check())


def test_it_needs_a_grant(lab):
    lab.set("tenants/team/tenant.yaml", "team", types=[])
    add(lab, "a", manifest(job()).replace("type: manifest", "type: manifest # error[type-grants]"))
    assert_as_marked(lab, lab.check())


def jobs(*counts):
    entry = (
        "{{name: j{}, replicas: {}, template: {{spec: {{parallelism: {}, completions: {}, template: {}}}}}}}"
    )
    return f"replicatedJobs: [{', '.join(entry.format(at, *each, POD) for at, each in enumerate(counts))}]"


def ray(more="", group="", mark=""):
    workers = f"workerGroupSpecs:\n    - groupName: a\n      replicas: 3\n      numOfHosts: 2\n      template: {POD}"
    cluster = f"rayClusterSpec:\n    headGroupSpec: {{template: {POD}}}\n    {workers}\n      {group}"
    return raw(
        "ray.io/v1", "RayJob", f"spec:\n  submitterPodTemplate: {POD}\n  {more}\n  {cluster}", mark=mark
    )


TRAINER = "trainer.kubeflow.org/v1alpha1"
RUNTIME = raw(TRAINER, "TrainingRuntime", f"spec:\n  template: {{spec: {{{jobs((1, 5, 5), (1, 2, 2))}}}}}")
TRAINJOB = raw(TRAINER, "TrainJob", "spec:\n  runtimeRef: {kind: TrainingRuntime, name: a}")
PYTORCH = raw(
    "kubeflow.org/v1",
    "PyTorchJob",
    f"spec:\n  pytorchReplicaSpecs:\n    Worker: {{replicas: 5, template: {TORCH_POD}}}",
)
ROLES = f"{{Launcher: {{template: {POD}}}, Worker: {{replicas: 5, template: {POD}}}}}"
CRON = f"spec: {{schedule: '@daily', jobTemplate: {{spec: {{parallelism: 9, completions: 5, template: {POD}}}}}}}"
ENDS = "shutdownAfterJobFinishes: true"
UNJUDGED = "# error[unjudged-field]"

PODS = [
    (5, raw("batch/v1", "CronJob", CRON)),
    (9, raw("jobset.x-k8s.io/v1alpha2", "JobSet", f"spec: {{{jobs((3, 4, 2), (1, 3, 3))}}}")),
    (7, RUNTIME, TRAINJOB),
    (5, PYTORCH),
    (6, raw("kubeflow.org/v2beta1", "MPIJob", f"spec: {{mpiReplicaSpecs: {ROLES}}}")),
    (8, ray(ENDS)),
]
HIDING = [
    [f"{TRAINJOB} {UNJUDGED}: not a TrainingRuntime of the same component"],
    [RUNTIME, f"{TRAINJOB}\n  trainer: {{numNodes: 99}} {UNJUDGED}"],
    [f"{RUNTIME}\n  mlPolicy: {{numNodes: 99}} {UNJUDGED}"],
    [f"{PYTORCH}\n  elasticPolicy: {{maxReplicas: 99}} {UNJUDGED}"],
    [f"{PYTORCH}\n    Master: {{template: {TORCH_POD}}} {UNJUDGED}"],
    [ray(ENDS, f"minReplicas: 99 {UNJUDGED}")],
    [ray(f"{ENDS}\n  submissionMode: SidecarMode {UNJUDGED}")],
    [ray(f"{ENDS}\n  clusterSelector: {{a: b}} {UNJUDGED}")],
    [ray("shutdownAfterJobFinishes: false", mark=f"{UNJUDGED}: without spec.shutdownAfterJobFinishes")],
]


def test_each_kinds_pods_are_counted_and_none_can_hide(lab):
    for index, (pods, *objects) in enumerate(PODS):
        head = f"lifecycle: run\ngpus: 8 # error[quota-exceeded]: needs {pods * 8} h100 GPUs"
        add(lab, f"counted-{index}", manifest(*objects, head=head))
    for index, objects in enumerate(HIDING):
        add(lab, f"hiding-{index}", manifest(*objects))
    assert_as_marked(lab, lab.check())


def test_what_would_never_start_or_never_make_way(lab):
    def budget(line):
        return raw("policy/v1", "PodDisruptionBudget", f"spec:\n  selector: {{}}\n  {line}")

    cases = [
        [job(), budget("maxUnavailable: 0 # error[blocks-drain]")],
        [job(spec="parallelism: 1"), budget("minAvailable: 1 # error[blocks-drain]")],
        [job(), budget("minAvailable: 50% # error[blocks-drain]")],
        [job(), budget("maxUnavailable: 1")],
        [job(container='args: ["a\\0b"] # error[cannot-start]: NUL')],
        [job(), raw("v1", "ConfigMap", "data:\n  a/b: c # error[schema]: only letters")],
    ]
    for index, objects in enumerate(cases):
        add(lab, f"case-{index}", manifest(*objects))
    add(
        lab,
        "idle",
        manifest(job(spec="parallelism: 0 # error[cannot-start]: no pods")),
    )
    assert_as_marked(lab, lab.check())


def test_a_raw_pod_names_only_what_will_be_there(lab):
    def mounting(source, mark=""):
        return job(pod=f"volumes:\n        - name: x\n          {source} {mark}")

    def claim(name, mark=""):
        return mounting(f"persistentVolumeClaim: {{claimName: {name}}}", mark)

    lab.component("team", "corpus", "type: volume\nstorageClass: shared\nsize: 1Gi")
    lab.component("team", "adopted", "type: volume\nexistingClaim: from-before")
    lab.component("team", "broken", "type: volume\nsize: 1GB # error[invalid-value]")
    add(lab, "settings", manifest(raw("v1", "ConfigMap", "data: {a: b}", "shared"), head=""))
    cases = [
        claim("corpus"),
        claim("from-before"),
        claim("broken"),
        claim("corpos", "# error[unknown-volume]: did you mean corpus?"),
        claim("adopted", "# error[unknown-volume]: mounts the claim adopted"),
        mounting("configMap: {name: shared}"),
        mounting("configMap: {name: absent, optional: true}"),
        mounting("configMap: {name: kube-root-ca.crt}"),
        mounting("configMap: {name: absent}", "# warning[unknown-config-map]"),
        job(container="envFrom: [{prefix: A_, configMapRef: {name: absent}}] # warning[unknown-config-map]"),
    ]
    for index, case in enumerate(cases):
        add(lab, f"case-{index}", manifest(case))
    assert_as_marked(lab, lab.check())


def test_a_malformed_object_is_refused_and_changes_no_other_rollout(lab):
    pod = POD.replace("Never", "Always")
    mounting = pod.replace(
        "containers:", "volumes: [{name: a, persistentVolumeClaim: {claimName: [a]}}], containers:"
    )
    broken = {
        "text": raw("apps/v1", "Deployment", "spec: oops", "text"),
        "list": raw("apps/v1", "Deployment", f"spec: {{strategy: [], template: {pod}}}", "list"),
        "claim": raw("apps/v1", "Deployment", f"spec: {{template: {mounting}}}", "claim"),
        "modes": raw("v1", "PersistentVolumeClaim", "spec: {accessModes: 5, storageClassName: rbd}", "modes"),
    }
    for name, body in broken.items():
        add(lab, name, manifest(body, head="" if name == "modes" else "gpus: 8"))
    lab.component("team", "web", "type: inference-service\ngpus: 1")
    assert {(rule, file) for rule, file, _ in lab.check().places} == {
        ("schema", f"tenants/team/{name}.yaml") for name in broken
    }
    assert "maxSurge: 1" in lab.run("explain", "team/web").out
