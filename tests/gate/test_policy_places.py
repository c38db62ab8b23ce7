"""A policy's finding is at the line that caused it, even where the same text is typed elsewhere too."""

from tests.support.catalogue import add_trait, in_containers, in_pods
from tests.support.marks import assert_as_marked

SIDECAR = """
envVars:
  image: example.com/proxy:1
  PROXY: example.com/proxy:1
args: [example.com/proxy:1]
sidecars:
  - name: logs
    image: ghcr.io/acme/logs:1
    envVars: {PEER: example.com/proxy:1}
    cpu: 1
    memory: 1Gi
  - name: proxy
    envVars: {SELF: example.com/proxy:1}
    image: example.com/proxy:1  # error[registries]
    cpu: 1
    memory: 1Gi
"""

COMPONENTS = {
    "sidecar": SIDECAR,
    "twice": """
        image: example.com/app:1  # error[registries]
        init:
          - name: inherits
            command: [example.com/app:1]
          - name: repeats
            command: [sh]
            image: example.com/app:1  # error[registries]
    """,
    "per-env": """
        envVars: {TOOL: example.com/tool:1}
        init: [{name: fetch, command: [sh], image: example.com/tool:1}]
        perEnv:
          prod:
            init:
              - name: fetch
                command: [sh]
                image: example.com/tool:1  # error[registries]
    """,
    "canary": """
        type: inference-service
        gpus: 1
        envVars: {NEXT: example.com/app:2}
        traits:
          - canary:
              image: example.com/app:2  # error[registries]
    """,
    "secrets": """
        args: [HF_TOKEN]
        envVars:
          HF_TOKEN: {secret: hub, key: HF_TOKEN}
        init:
          - name: fetch
            command: [sh]
            envVars:
              HF_TOKEN: abc  # error[plain-secrets]
    """,
    "from-trait": """
        envVars: {AGENT: example.com/agent:1}
        traits:
          - agent:
              from: example.com/agent:1  # error[registries]
    """,
    "raw": """
        type: manifest
        lifecycle: run
        gpus: 1
        reason: example.com/proxy:1
        objects:
          - apiVersion: batch/v1
            kind: Job
            metadata: {name: raw}
            spec:
              template:
                spec:
                  restartPolicy: Never
                  tolerations:
                    - {key: spot, operator: Exists}  # error[tolerations]
                  containers:
                    - name: main
                      image: ghcr.io/acme/app:v1
                      env: [{name: spot, value: "example.com/proxy:1"}]
                      resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 1Gi, nvidia.com/gpu: 1}}
                    - name: proxy
                      image: example.com/proxy:1  # error[registries]
                      resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 1Gi}}
    """,
}


def add_agent(lab):
    resources = "{ requests: { cpu: '1m', memory: '64Mi' }, limits: { memory: '64Mi' } }"
    container = f"{{ name: 'agent', image: params.from, resources: {resources} }}"
    patch = in_pods(f"{{ spec+: {{ initContainers+: [{container}] }} }}")
    add_trait(lab, "agent", patch, 'from: *"example.com/agent:1" | string')


def test_each_finding_is_at_the_line_that_caused_it(lab):
    add_agent(lab)
    lab.set("tenants/team/tenant.yaml", "team", types=["manifest"])
    for name, spec in COMPONENTS.items():
        lab.component("team", name, spec)
    lab.edit("tenants/team/raw.yaml", "\n  image: ghcr.io/acme/app:v1", "")
    assert_as_marked(lab, lab.check())


def test_a_variable_is_not_blamed_for_an_image_that_its_author_did_not_write(lab):
    add_agent(lab)
    file = lab.component("team", "job", "envVars: {AGENT: example.com/agent:1}\ntraits: [agent]")
    assert lab.check().places == [("registries", file, 6)]


def test_a_rule_without_a_path_is_placed_by_its_field_and_value(lab):
    lab.write(
        "policies/ours.rego",
        'package main\n\ndeny_proxy contains {"msg": "no", "field": "image", "value": image, "path": "a.yaml"} if {\n'
        '\timage := input.spec.template.spec.initContainers[_].image\n\tendswith(image, "proxy:1")\n}\n',
    )
    spec = SIDECAR.replace("example.com", "ghcr.io/acme").replace("[registries]", "[proxy]")
    lab.component("team", "job", spec.replace("  image: ghcr.io/acme/proxy:1\n", "", 1))
    assert_as_marked(lab, lab.check())


def test_the_schema_check_follows_its_path_too(lab):
    add_trait(
        lab,
        "mount",
        in_containers("{ volumeMounts+: [{ mountPath: '/x', name: params.called }] }"),
        "called: string",
    )
    spec = "envVars: {NOTE: missing}\ntraits:\n  - mount: {called: missing}  # error[schema]"
    lab.component("team", "job", spec)
    assert_as_marked(lab, lab.check())
