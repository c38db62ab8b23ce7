"""A new type or trait is a folder with no Python, and is validated, admitted and gated like any other."""

import pytest

from tests.support.catalogue import add_trait, add_type, in_containers, in_pods
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

JOB = "lib.job(lib.pod(params, ctx))"
SWEEP = "{ job: lib.job(lib.pod(params, ctx), { completions: params.trials, parallelism: params.atOnce }) }"
SWEEP_PARAMETERS = (
    "lib.#Run\n// How many trials.\ntrials!: int & >=1\n// How many run together.\natOnce: *2 | int"
)
CREW_KIND = """
- apiVersion: example.com/v1
  kind: Crew
  resource: crews
  suspend: spec.paused
  pods: [{each: spec.roles, template: pod, count: [size]}]
"""
CREW = """{ crew: { apiVersion: 'example.com/v1', kind: 'Crew', spec: {
  roles: [{ size: size, pod: lib.pod(params, ctx) } for size in [1, 3]],
} } }"""
RDMA = "{ resources+: { requests+: { 'rdma/hca': '1' }, limits+: { 'rdma/hca': '1' } } }"
TYPES = {
    "forger": f"{{ job: {JOB} + {{ metadata+: {{ labels+: {{ 'cost/project': 'other' }} }} }} }}",
    "intruder": "{ job: lib.job(lib.pod(params, ctx, spec={ tolerations: [{ operator: 'Exists' }] })) }",
    "eager": "{ job: lib.job(lib.pod(params, ctx), { suspend: false }) }",
    "expiring": "{ job: lib.job(lib.pod(params, ctx), { ttlSecondsAfterFinished: 60 }) }",
    "bare-pod": "{ pod: { apiVersion: 'v1', kind: 'Pod' } + lib.pod(params, ctx) }",
    "misspelt": "{ job: lib.job(lib.pod(params, ctx), { paralelism: 2 }) }",
    "text-count": "{ job: lib.job(lib.pod(params, ctx), { parallelism: '2' }) }",
    "overflow": "{ job: lib.job(lib.pod(params, ctx), { backoffLimit: 3e9 }) }",
    "fixed-name": f"{{ job: {JOB} + {{ metadata: {{ name: 'always' }} }} }}",
    "kindless": "{ job: {} }",
    "listed": f"[{JOB}]",
    "syntax": "{ job: ",
    "escaping": "{ job: importstr '../../tenants/team/tenant.yaml' }",
    "picky": "error 'gpus: this type takes two'",
}
TRAITS = {
    "forge": in_pods("{ metadata+: { labels+: { 'cost/project': 'other' } } }"),
    "tolerate": in_pods("{ spec+: { tolerations+: [{ key: 'node.gpu/spot', operator: 'Exists' }] } }"),
    "double": "objects { job+: { spec+: { parallelism: 2, completions: 2 } } }",
    "twin": "objects { twin: objects.job { metadata+: { name: ctx.name + '-twin' } } }",
    "rdma": in_containers(RDMA),
    "typo": in_containers("{ imagePullPolcy: 'Always' }"),
    "init": in_pods("""{ spec+: { initContainers: [{
      name: 'fetch', image: 'docker.io/library/busybox:1',
      resources: { requests: { cpu: '1', memory: '1Gi' }, limits: { memory: '1Gi' } },
    }] } }"""),
}
CASES = {
    "sweep-ok": "type: sweep\ngpus: 8\ntrials: 50\natOnce: 4\ntraits: [{tag: {text: a}}]",
    "sweep-contract": "type: sweep\ngpus: 1\ntrials: 0  # error[invalid-value]: at least 1, not 0. How many trials.",
    "sweep-typo": "type: sweep\ngpus: 1\ntrails: 9  # error[unknown-field]: did you mean trials?",
    "sweep-quota": "type: sweep\ntrials: 50\natOnce: 5\ngpus: 8  # error[quota-exceeded]: needs 40 h100 GPUs",
    "sweep-policy": "type: sweep\ngpus: 1\ntrials: 2\nimage: docker.io/a/b:1  # error[registries]",
    "crew-quota": "type: crew\nhardware: h100-spot\ntraits: [spot-tolerant]\ngpus: 4  # error[quota-exceeded]: 16",
    "crew-init": "gpus: 1\ntype: crew\nimage: ghcr.io/acme/a:v1\ntraits: [init]  # error[registries]: busybox",
    "crew-typo": "gpus: 1\ntraits: [typo]\ntype: crew  # error[schema]: did you mean imagePullPolicy?",
    "tag-contract": "traits:\n  - tag:\n      text: [a]  # error[invalid-value]: must be text",
    "secretive": "traits: [secretive]  # error[trait-grants]",
    "conflict": "traits:\n  - burst\n  - lonely  # error[trait-conflict]",
    "addon": "traits: [operator]  # error[missing-addon]: needs the add-on gpu-operator",
    "outdated": "traits: [outdated]  # warning[deprecated]: use tag",
    "ipc-lock": "traits: [ipc-lock]  # error[pod-security]: baseline",
    "forge": "gpus: 1\ntraits: [forge]\ntype: training-job  # error[platform-field]: cost/project",
    "tolerate": "traits: [tolerate]  # error[tolerations]: node.gpu/spot",
    "double": "traits: [double]  # error[template]: changes how many GPUs",
    "twin": "traits: [twin]  # error[template]: changes how many GPUs",
    "rdma": "gpus: 1\ntraits: [rdma]\ntype: training-job  # error[uncovered-resource]: rdma/hca",
    "loose": "type: loose\ngpus: many  # error[invalid-value]: components/loose/schema.cue",
    "picky": "type: picky\ngpus: 1  # error[invalid-value]: this type takes two",
    "broken": "type: broken\ngpus: 1",
    "no-contract": "type: no-contract\ngpus: 1",
    "incomplete": "type: incomplete\ngpus: 1",
    **{
        name: f"gpus: 1\ntype: {name}  # error{mark}"
        for name, mark in {
            "forger": "[platform-field]: cost/project",
            "eager": "[platform-field]: suspend",
            "bare-pod": "[unknown-kind]: kinds.yaml",
            "misspelt": "[schema]: did you mean parallelism?",
            "text-count": "[template]: spec.parallelism must be a whole number",
            "overflow": "[schema]: at most 2147483647",
            "fixed-name": "[template]: ctx.name",
            "kindless": "[template]: malformed",
            "listed": "[template]",
            "syntax": "[template]: components/syntax/template.jsonnet",
            "escaping": "[template]: cannot be rendered",
        }.items()
    },
}
# No field of these leads to what is wrong, so they are reported at their name.
AT_NAME = {"intruder": "error[tolerations]: every taint", "expiring": "error[no-reruns]"}


def extended(root):
    lab = Repo.lab(root)
    lab.write("components/kinds.yaml", lab.read("components/kinds.yaml") + CREW_KIND)
    add_type(lab, "sweep", SWEEP, SWEEP_PARAMETERS)
    add_type(lab, "crew", CREW)
    add_trait(lab, "tag", in_containers("{ args+: [params.text] }"), "text!: string")
    return lab


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    lab = extended(tmp_path_factory.mktemp("lab"))
    for name, objects in TYPES.items():
        add_type(lab, name, objects)
    for name, objects in TRAITS.items():
        add_trait(lab, name, objects)
    add_type(lab, "loose", f"{{ job: {JOB} }}", "image: string\ngpus: _")
    add_type(lab, "broken", "{}", "gpus: integer // # error[catalogue]: integer")
    add_type(lab, "no-contract", "{}")
    lab.write("components/no-contract/schema.cue", "package schema // # error[catalogue]: must define\n")
    lab.write("components/incomplete/schema.cue", "package schema\n#Parameters: {...}\n")
    lab.write("components/incomplete/template.jsonnet", "{}")
    lab.write(
        "components/incomplete/definition.yaml", "description: A.\nlifecycle: job  # error[invalid-value]"
    )
    for name, definition in {
        "secretive": "grant: true",
        "lonely": "conflictsWith: [burst]",
        "operator": "addons: [gpu-operator]",
        "outdated": "deprecated: use tag",
    }.items():
        add_trait(lab, name, "objects", definition=definition)
    lock = in_containers("{ securityContext+: { capabilities+: { add: ['IPC_LOCK'] } } }")
    add_trait(lab, "ipc-lock", lock, definition="grant: false\npermits: {capabilities: [IPC_LOCK]}")
    for name, spec in CASES.items():
        lab.component("team", name, spec)
    for name, mark in AT_NAME.items():
        lab.edit(lab.component("team", name, f"type: {name}\ngpus: 1"), "\nspec:", f"  # {mark}\nspec:")
    return lab, lab.check()


@pytest.mark.parametrize("name", [*CASES, *AT_NAME])
def test_a_component_is_judged_at_its_line(judged, name):
    assert_as_marked(*judged, f"tenants/team/{name}.yaml")


def test_a_broken_folder_is_reported_once_in_its_own_file(judged):
    assert_as_marked(*judged, "components/")
    assert_as_marked(*judged, "traits/")


def test_new_folders_render_with_the_platforms_fields_and_in_their_declared_order(tmp_path):
    lab = extended(tmp_path)
    add_trait(lab, "last", in_containers("{ args+: ['last'] }"), definition="after: [tag]")
    lab.component("team", "search", "type: sweep\ngpus: 2\ntrials: 9\ntraits: [last, {tag: {text: 0.10}}]")
    lab.component("team", "gang", "type: crew\ngpus: 1")
    result = lab.render()
    job, crew = result.one("Job"), result.one("Crew")
    assert (job["spec"]["parallelism"], job["spec"]["suspend"], crew["spec"]["paused"]) == (2, True, True)
    assert result.pod("/search-")["containers"][0]["args"] == ["0.10", "last"]
    for template in (job["spec"]["template"], *(role["pod"] for role in crew["spec"]["roles"])):
        assert template["metadata"]["labels"]["cost/project"] == "team"
        assert template["spec"]["nodeSelector"] == {"example.com/pool": "h100"}


def test_a_broken_shared_contract_is_one_finding(repo):
    repo.edit("components/_lib/lib.cue", "#Port: int", "#Port: ) int // # error[catalogue]\n")
    assert_as_marked(repo, repo.check())
