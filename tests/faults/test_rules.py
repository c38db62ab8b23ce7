"""Every rule of the gate has a test. `make mutants` shows that those tests can fail."""

import pytest

from tests.faults.mutants import CLAUSE, gate_rules, mentioning, without_clause
from tests.support.catalogue import add_trait, in_pods
from tests.support.git import GitRepo
from tests.support.marks import assert_as_marked
from tests.support.repo import PROJECT


def test_no_rule_goes_unmentioned():
    assert [rule for rule in gate_rules() if not mentioning(rule)] == []


@pytest.mark.parametrize(("unused", "red"), [("", True), ("findings contains 1 if false\n", False)])
def test_only_a_clause_that_a_test_needs_turns_one_red(unused, red):
    file = PROJECT / "policies/rules/pods/suspension.rego"
    text = file.read_text("utf-8") + unused
    assert bool(without_clause(file, text, list(CLAUSE.finditer(text))[-1].start())) == red


def test_volumes_that_have_no_one_place(lab):
    cluster = 'server: https://b.example.com\nkubernetes: "1.34"\nnodes: {far: 1}\n'
    classes = "storageClasses: {shared: {className: nfs, accessMode: ReadWriteMany}}"
    lab.add("platform/b.yaml", "Cluster", "b", cluster + classes)
    lab.add("platform/far.yaml", "Hardware", "far", "node: {cpu: 8, memory: 8Gi}\nnodeLabels: {pool: far}")
    lab.set("environments/prod.yaml", "prod", clusters=["main", "b"])
    lab.tenant("two", "storage: 1Ti\nquota: {prod: {h100: 1, far: {cpu: 1, memory: 1Gi}}}")
    volume = "type: volume\nsize: 1Gi\nstorageClass: "
    lab.component("two", "typo", volume + "shard  # error[unknown-storage-class]: did you mean shared?")
    either = lab.component("two", "either", volume + "shared")
    lab.edit(either, "either}", "either}  # error[ambiguous-cluster]: add cluster: ")
    assert_as_marked(lab, lab.check())


def test_a_list_at_its_limit_and_past_it(lab):
    lab.component("team", "most", f"args: [{'x, ' * 2000}]")
    lab.component("team", "more", f"args: [{'x, ' * 2001}]  # error[too-large]: args has 2,001 entries")
    assert_as_marked(lab, lab.check())


def test_a_topology_that_the_hardware_lacks(lab):
    level = "{metadata+: {annotations+: {'kueue.x-k8s.io/podset-required-topology': 'example.com/row'}}}"
    add_trait(lab, "row", in_pods(level))
    lab.component(
        "team", "job", "hardware: h100-racked  # error[no-topology]: example.com/rack\ntraits: [row]"
    )
    assert_as_marked(lab, lab.check())


@pytest.mark.parametrize(("kinds", "refused"), [(64, False), (65, True)])
def test_more_hardware_than_a_queue_can_list(lab, kinds, refused):
    names = [f"pool-{n}" for n in range(kinds)]
    for name in names:
        spec = f"node: {{cpu: 8, memory: 8Gi}}\nnodeLabels: {{example.com/pool: {name}}}"
        lab.add(f"platform/{name}.yaml", "Hardware", name, spec)
    lab.set("platform/platform.yaml", "main", nodes=dict.fromkeys(["h100", *names], 1))
    quota = {"prod": {name: {"cpu": 1, "memory": "1Gi"} for name in names}}
    lab.set("tenants/team/tenant.yaml", "team", quota=quota)
    assert ("queue-too-large" in [rule for rule, _, _ in lab.check().places]) == refused


def test_a_difference_may_come_from_another_version(lab, monkeypatch):
    repo = GitRepo.of(lab)
    repo.report("publish", "prod")
    monkeypatch.setattr("gpuplane.release.verify.__version__", "99.0.0")
    repo.edit_branch("env/prod", {"clusters/main/shared/queues.yaml": None})
    findings = repo.report("verify", "prod", code=1)["findings"]
    assert [(each["rule"], each["severity"]) for each in findings] == [
        ("edited", "error"),
        ("other-version", "warning"),
    ]
