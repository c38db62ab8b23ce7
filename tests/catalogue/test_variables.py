"""References in `envVars`, and the programs that `command` may name."""

import json

import pytest

from tests.catalogue.pods import variables_of
from tests.support.catalogue import add_trait, in_containers
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

TEXTS = {
    "$$(HOME)": "$(HOME)",
    "$$PATH:$${PATH}": "$$PATH:$${PATH}",
    "Pa$$W0rd! a$$_1": "Pa$$W0rd! a$$_1",
    "$$$(HOME) $(HOME)$$": "$$(HOME) /home/workload$$",
    "$(echo $$ $0)": "$(echo $$ $0)",
    "$(dirname $(HOME))": "$(dirname /home/workload)",
    "pa$$word $$ $$$ 5$ $$": "pa$$word $$ $$$ 5$ $$",
    "${oc.env:X} $1 ^a$ $(a b) $(": "${oc.env:X} $1 ^a$ $(a b) $(",
}
COMPONENTS = {
    "saved": "type: volume\nsize: 1Ti\nstorageClass: shared",
    "chain": """
        envVars: {A: $(B)/a, B: $(WANDB_DIR)/b, WANDB_DIR: $(CHECKPOINT_DIR)/wandb, C: $(HOME)/c}
        traits: [checkpoint: {volume: saved, path: /saved}]
        init: [{name: first, envVars: {AA: $(A)/init, GPUS: $(NVIDIA_VISIBLE_DEVICES)}}]
        sidecars: [{name: beside, envVars: {B: $(Z), Z: own}}]
        """,
    "own": """
        envVars:
          AT: $(NAME).$(SPACE) $(IP) $(NODE)
          NAME: {pod: name}
          SPACE: {pod: namespace}
          IP: {pod: ip}
          NODE: {pod: node}
        """,
    "gang": "gpus: 8\nnodes: 2\nenvVars: {A: $(JOB_COMPLETION_INDEX)-$(PET_NODE_RANK)}",
    "texts": f"envVars: {json.dumps({f'T{index}': text for index, text in enumerate(TEXTS)})}",
    "custom": "envVars: {A: $(LATE)}\ntraits: [late]",
    "group": "type: llm-service\nmodel: /m\ngpus: 16\nenvVars: {A: $(LWS_WORKER_INDEX)}",
}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("variables"))
    add_trait(lab, "late", in_containers("{env+: [lib.variable('LATE', '$(HOME)')]}"))
    for name, spec in COMPONENTS.items():
        lab.component("team", name, spec)
    result = lab.render()
    assert result.findings == []
    return result


def test_a_reference_expands_whatever_the_order_and_whoever_adds_the_variable(rendered):
    pod = rendered.pod("/chain-")
    first, beside, main = map(variables_of, (*pod["initContainers"], *pod["containers"]))
    assert (main["A"], main["C"]) == ("/saved/wandb/b/a", "/home/workload/c")
    assert (first["AA"], first["GPUS"]) == ("/saved/wandb/b/a/init", "void")
    assert beside["A"] == "own/a"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("own", {"AT": "pod-1.team-prod 10.0.0.7 node-1"}),
        ("gang", {"A": "1-1"}),
        ("texts", {f"T{index}": text for index, text in enumerate(TEXTS.values())}),
        ("custom", {"A": "$(HOME)"}),
    ],
)
def test_what_the_process_gets(rendered, name, expected):
    assert variables_of(rendered.pod(f"/{name}-")["containers"][0], index=1).items() >= expected.items()


def test_a_reference_that_would_stay_as_text_gets_a_message(lab):
    error, warning = "# error[variable-reference]:", "# warning[variable-reference]:"
    doubling = "".join(f"\n  V{n}: $(V{n - 1})$(V{n - 1})" for n in range(1, 7))
    cases = [
        *(
            f"PATH: /opt/bin:{path} {error} write out the whole value"
            for path in ("$PATH", "${PATH}", "$(PATH)")
        ),
        f"PYTHONPATH: /src:$PYTHONPATH {warning} write out the whole value",
        f"CACHE: $HOME/cache {warning} write $(HOME)",
        f"CACHE: a$$b/$HOME {warning} write $(HOME)",
        f"LIB: ${{CUDA_HOME}}/lib {warning} write out its value",
        f"CACHE: $(HOMEE)/cache {warning} did you mean HOME?",
        f"OUT: $(CHECKPOINT_DIR) {warning} write $$(CHECKPOINT_DIR)",
        f"INDEX: $(LWS_WORKER_INDEX) {warning} no such variable",
        f"A: $(B) {error} in a circle\n  B: $(C)\n  C: $(A)",
        f"V0: {'x' * 1024}{doubling}\n  V7: $(V6)$(V6) # error[over-limit]: 131,075 bytes",
        f"A: a\nsidecars:\n- name: beside\n  envVars:\n    B: $HOME {warning} no shell",
        f"A: a\nperEnv:\n  prod:\n    envVars:\n      A: $(NONE) {warning} no such variable",
        "A: {pod: address} # error[invalid-value]: ip",
        "A: {secret: a} # error[missing-field]: key",
        "A: {secret: a, keys: b} # error[unknown-field]: did you mean key?",
        "A: {secret: A, key: b} # error[invalid-value]: a Kubernetes name",
        "A: {pod: ip, secret: a, key: b} # error[invalid-value]: not both",
    ]
    for index, case in enumerate(cases):
        lab.component("team", f"case-{index}", f"envVars:\n  {case}")
    assert_as_marked(lab, lab.check())


def test_a_program_may_be_in_a_folder_with_spaces(lab):
    programs = ["/opt/my app/run", "./my app/bin/run", "/opt/Tool 2 - beta/run.sh", "/opt/R & D/run"]
    lines = [
        "python train.py",
        "python scripts/train.py",
        "/usr/bin/python train.py",
        "/usr/bin/python3 scripts/train.py",
        "/app/serve --model a/b",
        "/app/serve /models/a",
        "/app/serve s3://models/a",
        "./run.sh configs/a.yaml",
        "/opt/my app/run --fast",
    ]
    for index, program in enumerate([*programs, *lines]):
        mark = "# error[invalid-value]: the program alone" if program in lines else ""
        lab.component("team", f"case-{index}", f'command: ["{program}"] {mark}')
    assert_as_marked(lab, lab.check())
