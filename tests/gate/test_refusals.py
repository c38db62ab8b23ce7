"""What a tenant's author can get wrong in a Component. One run of the gate judges every case."""

import pytest

from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

SERVICE = "type: inference-service\ngpus: 1\n"
CASES = {
    "over-quota": "gpus: 16  # error[quota-exceeded]: needs 16 h100 GPUs in prod, and nlp's guarantee leaves 8",
    "whole-quota": "gpus: 8",
    "unknown-type": "type: trainng-job  # error[unknown-type]: did you mean training-job?",
    "unknown-trait": "traits:\n  - spot-tolerent  # error[unknown-trait]: did you mean spot-tolerant?",
    "ungranted-trait": "traits:\n  - spot-tolerant  # error[trait-grants]: nlp has not been granted",
    "ungranted-gang": "gpus: 2\nnodes: 2\ntraits:\n  - burst  # error[trait-grants]",
    "toleration": "tolerations: [{key: node.gpu/spot, operator: Exists}]  # error[platform-field]: tolerations",
    "per-env-toleration": "perEnv:\n  prod:\n    tolerations: []  # error[platform-field]",
    "cost-label": "labels: {cost/project: team}  # error[platform-field]: cost labels follow from",
    "namespace": "namespace: team-prod  # error[platform-field]",
    "node-selector": "nodeSelector: {a: b}  # error[platform-field]",
    "service-account": "serviceAccountName: default  # error[platform-field]",
    "security": "securityContext: {privileged: true}  # error[platform-field]",
    "host": "hostNetwork: true  # error[platform-field]",
    "queue": "queue: team-queue  # error[platform-field]",
    "suspend": "suspend: false  # error[platform-field]",
    "visible-gpus": "envVars:\n  NVIDIA_VISIBLE_DEVICES: all  # error[platform-field]: NVIDIA_VISIBLE_DEVICES",
    "ungranted-priority": "priority: high  # error[priority-grants]: high",
    "serving-run": "priority: serving  # error[priority-grants]",
    "lower-priority": "priority: low",
    "unknown-priority": "priority: hihg  # error[unknown-priority]: did you mean high?",
    "unknown-hardware": "hardware: h200  # error[unknown-hardware]: did you mean h100?",
    "unlisted-hardware": "hardware: h100-spot  # error[no-quota]: nlp has no quota of h100-spot in prod",
    "no-cpu-quota": "type: inference-service\ngpus: 0  # error[no-quota]: without GPUs",
    "idle-gpu-node": "type: inference-service\ngpus: 0\nhardware: h100  # error[wrong-hardware]",
    "large-step": "gpus: 0\ncpu: 13  # error[wrong-hardware]: one GPU's share, which is 12",
    "unknown-env": "env: prd  # error[unknown-environment]: did you mean prod?",
    "unlisted-env": "perEnv:\n  dev: {gpus: 2}  # error[unknown-environment]: env lists prod",
    "per-env-type": "perEnv:\n  prod:\n    type: notebook  # error[unknown-field]",
    "per-env-value": "perEnv:\n  prod:\n    gpus: 16  # error[quota-exceeded]",
    "trait-twice": "traits:\n  - burst\n  - burst  # error[duplicate-name]",
    "trait-map": "traits: {burst: {}}  # error[invalid-value]: a list, such as [burst, ",
    "trait-value": "traits: [checkpoint: data]  # error[invalid-value]: a map of that trait's parameters",
    "fewer-gpus-than-nodes": "gpus: 1\nnodes: 2  # error[uneven-split]: gpus is the total over all nodes",
    "trait-parameter": "traits:\n  - burst:\n      size: 2  # error[unknown-field]: no field size",
    "unknown-volume": "volumes:\n  data: /data  # error[unknown-volume]: nlp has no volume data in prod",
    "no-storage": "type: volume\nstorageClass: shared\nsize: 1Gi  # error[storage-exceeded]: has 0 left",
    "same-folder": "secrets:\n  a: /keys  # error[schema]: two things are mounted at /keys\n  b: /keys",
    "env-as-map": "env: {FOO: bar}  # error[invalid-value]: envVars",
    "env-as-list": "env: [{name: FOO, value: bar}]  # error[invalid-value]: envVars",
    "env-twice": "env: prod\nenv: {FOO: bar}  # error[yaml]: envVars",
    "gpu": "type: notebook\nimage: ghcr.io/acme/a:v1\ngpu: 4  # error[unknown-field]: did you mean gpus?",
    "resources": "resources: {limits: {}}  # error[unknown-field]: gpus, cpu and memory directly",
    "half-gpu": "gpus: 0.5  # error[invalid-value]: a whole number",
    "negative-gpus": "gpus: -1  # error[invalid-value]: at least 0",
    "octal-gpus": "gpus: 010  # error[invalid-value]: leading zeros",
    "command-as-text": "command: python train.py  # error[invalid-value]: a list",
    "command-in-one-item": 'command: ["python train.py"]  # error[invalid-value]: the program alone',
    "command-as-a-line": 'command: [sh, -c, "python train.py", 1]',
    "sweep-in-one-item": "type: sweep\ngpus: 1\ngrid: {A: [a]}\ncommand:\n- python a.py  # error[invalid-value]: alone",
    "init-in-one-item": "init:\n- name: a\n  command: [ls -l]  # error[invalid-value]: the program alone",
    "null-argument": "args: [--seed, null]  # error[invalid-value]: must be text",
    "empty-variable": "envVars:\n  DEBUG:  # error[invalid-value]",
    "stopped-yes": "stopped: yes  # error[invalid-value]: true or false",
    "bare-duration": "timeLimit: 90  # error[invalid-value]: 90s, 30m",
    "range": SERVICE + "replicas: {min: 4, max: 2}  # error[invalid-value]: at least 4",
    "lookalike-registry": "image: ghcr.io/acme-evil/x:v1  # error[registries]",
    "latest": "image: ghcr.io/acme/x:latest  # error[image-tags]",
    "plain-secret": "envVars:\n  DB_PASSWORD: correct-horse-battery  # error[plain-secrets]",
    "several": """
        gpus: many  # error[invalid-value]
        memory: 64GB  # error[invalid-value]
        retrys: 3  # error[unknown-field]: did you mean retries?
        traits: [turbo]  # error[unknown-trait]
        """,
    "several-layers": """
        gpus: 16  # error[quota-exceeded]
        image: docker.io/x/y:v1  # error[registries]
        priority: high  # error[priority-grants]
        """,
    **{
        f"memory-{index}": f"memory: {text}  # error[invalid-value]: such as 512Mi, 64Gi"
        for index, text in enumerate(["64GB", "64 Gi", "64gi", "64m", "64"])
    },
}
HEAD = "apiVersion: gpuplane.dev/v1\nkind: Component\n"
SPEC = "spec: {type: training-job, env: prod, image: ghcr.io/acme/a:v1, gpus: 1}\n"
FILES = {
    "label.yaml": f"{HEAD}metadata:\n  name: a\n  labels: {{cost/project: team}}  # error[platform-field]\n{SPEC}",
    "project.yaml": f"{HEAD}metadata:\n  name: b\n  project: team  # error[wrong-place]: who pays\n{SPEC}",
    "newline.yaml": f'{HEAD}metadata:\n  name: "c\\n"  # error[invalid-value]\n{SPEC}',
    "longer-run.yaml": f"{HEAD}metadata:\n  name: {'r' * 60}  # error[name-too-long]: too long\n{SPEC}",
    "long-run.yaml": f"{HEAD}metadata:\n  name: {'r' * 50}  # error[name-too-long]: room for 49\n{SPEC}",
    "longest-run.yaml": f"{HEAD}metadata:\n  name: {'r' * 49}\n{SPEC}",
    "two.yml": f"{HEAD}metadata: {{name: d}}\n{SPEC}---\n{HEAD}metadata: {{name: d}}  # error[duplicate-name]\n{SPEC}",
    "sub/quota.yaml": "apiVersion: gpuplane.dev/v1\nkind: Tenant  # error[wrong-kind]\nmetadata: {name: nlp}\n",
    "waiver.yaml": "apiVersion: gpuplane.dev/v1\nkind: Waiver  # error[wrong-kind]: belongs in platform/\n",
    "pod.yaml": "apiVersion: v1\nkind: Pod  # error[wrong-kind]\n",
    "tenant.yml": "kind: Tenant  # error[wrong-place]: only from tenant.yaml\n",
    "tab.yaml": "spec:\n\tgpus: 1  # error[yaml]: tab\n",
    "curly.yaml": "spec:\n  image: “a”  # error[yaml]: straight quotes\n",
    "tag.yaml": "spec: !!python/object:os.system x  # error[yaml]\n",
    "unread.txt": "apiVersion: gpuplane.dev/v1  # warning[unread-file]\n",
}
NEVER_RUN = {
    "deny.rego": 'package main\n\ndeny contains "ran" if true\n',
    "schema.cue": "not cue {",
    "template.jsonnet": "error 'ran'",
}


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    repo = Repo.lab(tmp_path_factory.mktemp("lab"))
    for tenant in ("nlp", "files"):
        repo.tenant(tenant, "quota: {prod: {h100: 8}}")
    for name, spec in CASES.items():
        # An unreadable file could hold any volume, so it is kept from the other cases.
        repo.component("files" if "[yaml]" in spec else "nlp", name, spec)
    for name, text in (FILES | NEVER_RUN).items():
        repo.write(f"tenants/files/{name}", text)
    return repo, repo.check()


@pytest.mark.parametrize("name", CASES)
def test_a_component_is_judged_at_its_line(judged, name):
    assert_as_marked(*judged, f"tenants/{'files' if '[yaml]' in CASES[name] else 'nlp'}/{name}.yaml")


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_judged_at_its_line(judged, name):
    assert_as_marked(*judged, f"tenants/files/{name}")


def test_all_are_reported_at_once_and_nothing_else_is(judged):
    assert judged[1].code == 1
    assert_as_marked(*judged)


def test_a_link_or_a_lookalike_of_the_tenant_file_is_not_read(repo):
    repo.write("../elsewhere/job.yaml", "not: [yaml")
    (repo.root / "tenants/nlp/link.yaml").symlink_to(repo.root.parent / "elsewhere/job.yaml")
    (repo.root / "tenants/nlp/more").symlink_to(repo.root.parent / "elsewhere")
    repo.write("tenants/vision/TENANT.YML", repo.read("tenants/vision/tenant.yaml"))
    assert repo.check().places == [
        ("not-a-file", "tenants/nlp/link.yaml", 1),
        ("not-a-file", "tenants/nlp/more", 1),
        ("wrong-place", "tenants/vision/TENANT.YML", 1),
    ]


def test_a_problem_in_several_environments_is_one_finding(repo):
    repo.edit("tenants/nlp/chat.yaml", "ghcr.io/acme/", "docker.io/acme/")
    [finding] = repo.check().findings
    assert (finding["rule"], finding["line"], finding["column"]) == ("registries", 8, 10)
    assert finding["envs"] == ["dev", "prod", "staging"]
