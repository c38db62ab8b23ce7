"""Policies, a context and objects for the tests of the Rego layer."""

from copy import deepcopy
from functools import cache

from gpuplane.engines import opa
from gpuplane.gate.policy.evaluate import PolicyInput
from gpuplane.gate.policy.files import Policies, read_policies
from gpuplane.load.folder import FolderTree
from tests.support.repo import PROJECT

PLAIN_POLICY = """package main

deny contains msg if {
	input.kind == "Job"
	not input.spec.activeDeadlineSeconds
	msg := "a run needs a time limit"
}

violation_no_sft contains {"msg": "sft is paused"} if input.metadata.labels["cost/component"] == "sft"

warn_file contains data.conftest.file.name if input.kind == "Job"
"""

OWN_RULE = """# METADATA
# title: Runs end
package rules.pods.time_limit

waivable := true

findings contains {"msg": "no time limit", "field": "timeLimit"} if not input.spec.activeDeadlineSeconds
"""


def shipped(**more):
    """The repository's policies, and a file policies/NAME.rego for each argument."""
    files = read_policies(FolderTree(PROJECT)).files
    return Policies({**files, **alone(**more).files})


def alone(**files):
    return Policies({f"policies/{name}.rego": text for name, text in files.items()})


@cache
def _fixtures():
    text = (PROJECT / "policies/lib/fixtures_test.rego").read_text()
    return opa.query({"fixtures.rego": text}, "data.lib.fixtures")


def context(**changes):
    return {**deepcopy(_fixtures()["context"]), **changes}


def job(image=None, **pod):
    made = deepcopy(_fixtures()["job"])
    spec = made["spec"]["template"]["spec"]
    spec.update(pod)
    if image:
        spec["containers"][0]["image"] = image
    return made


def mixed_batches():
    """Passing and failing objects, under contexts that judge them differently."""
    objects = [job(), job("example.com/train:latest"), job(hostPID=True), job(tolerations=[{"key": "x"}])]
    files = [f"prod/{number}.yaml" for number in range(len(objects))]
    contexts = [
        context(),
        context(waivers=[{"rule": "registries", "tenant": "nlp", "component": "sft"}]),
        context(published={"nlp-prod": ["sft-ab12cd"]}),
    ]
    return [PolicyInput(each, objects, files) for each in contexts]
