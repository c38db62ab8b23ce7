"""Whether policies read other tenants follows from what their code means, and not from its names or layout."""

import pytest

from gpuplane.engines import opa
from gpuplane.gate.policy.files import Policies, read_policies
from gpuplane.gate.policy.reach import reads_other_tenants
from gpuplane.load.folder import FolderTree
from tests.support.repo import PROJECT

SHIPPED = read_policies(FolderTree(PROJECT)).files
SUBJECT = "policies/lib/subject.rego"
OWN = "data.gpuplane.namespaces[input.metadata.namespace]"


def reads(changes):
    policies = Policies({**SHIPPED, **changes})
    assert opa.query(policies.files, "true"), "each case compiles"
    return reads_other_tenants(policies.modules)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x := data.gpuplane.registries", False),
        ('x := "data.gpuplane.tenants" # data.gpuplane.tenants', False),
        ("import data.gpuplane\nx := gpuplane.registries", False),
        ("x := data.gpuplane.tenants[data.gpuplane.namespaces[input.metadata.namespace]].groups", False),
        (
            "import data.gpuplane as g\nx := g.tenants[n] if n := g.namespaces[input.metadata.namespace]",
            False,
        ),
        ("x := data.gpuplane.tenants.nlp", True),
        ('tenant_name := "nlp"\nx := data.gpuplane.tenants[tenant_name]', True),
        ("x contains name if data.gpuplane.tenants[name]", True),
        ("x := data.gpuplane.tenants[input.metadata.namespace]", True),
        ("x := data.gpuplane.tenants[data.gpuplane.namespaces[input.metadata.name]]", True),
        ('x := data["gpuplane"]["tenants"]', True),
        ("x := data.gpuplane[input.kind]", True),
        ("x := object.get(data.gpuplane, input.kind, 0)", True),
        ("x := [count(data.gpuplane.tenants)][0]", True),
        ("x := input.spec[data.gpuplane.tenants.nlp.queue]", True),
        ('x := $"{data.gpuplane.tenants.nlp.queue}"', True),
        ("import data.gpuplane as g\nx := g.tenants", True),
        ('x := $"{data.gpuplane.tenants["nlp"].queue}"', True),
        ('x := $"{count(object.keys(data.gpuplane.tenants) - {1})}"', True),
        ('x := $"{input.kind} in {data.gpuplane.environment["name"]}"', False),
        (f"x := all if {{\nall := [name | data.gpuplane.tenants[name]]\nname := {OWN}\nname\n}}", True),
        (f"name := {OWN}\nx(name) := 0 if false\nelse := data.gpuplane.tenants[name]", True),
        ("import data.gpuplane.tenants\nx := count(tenants)", True),
        ("import data as d\nx := d.gpuplane.tenants", True),
        ('x := t if t := data.lib.subject.tenant with input.metadata.namespace as "nlp-prod"', True),
    ],
)
def test_a_policy_of_the_organisation(code, expected):
    assert reads({"policies/x.rego": f"package main\n{code}\n"}) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("owner", "team", False),
        (
            "tenants[tenant_name]",
            "tenants[found] if {\n\t# The same, spelt out.\n\tfound := tenant_name\n}",
            False,
        ),
        ("clusterQueues[input.metadata.name]", "clusterQueues[input.spec.cohortName]", True),
        ('\tinput.kind == "ClusterQueue"\n', "", True),
        ('\tinput.kind == "Namespace"\n', '\tnot input.kind == "Namespace"\n', True),
        ("else := input.metadata.namespace", 'else := labels["example.com/for"]', True),
        ("tenant_file :=", 'default tenant_name := "nlp"\n\ntenant_file :=', True),
        ("tenant_file :=", "peer(tenant_name) := data.gpuplane.tenants[tenant_name]\n\ntenant_file :=", True),
        (
            "tenant_file :=",
            "all contains t if {\n\tsome owner\n\tt := data.gpuplane.tenants[owner]\n}\n\ntenant_file :=",
            True,
        ),
    ],
)
def test_an_edit_to_the_shipped_lookup(old, new, expected):
    assert old in SHIPPED[SUBJECT]
    assert reads({SUBJECT: SHIPPED[SUBJECT].replace(old, new)}) == expected


def test_another_file_of_the_same_package_counts():
    more = 'package lib.subject\n\ntenant_name := "nlp" if input.kind == "ResourceFlavor"\n'
    assert not reads({})
    assert reads({"policies/lib/more.rego": more})


def test_a_package_above_can_add_to_the_lookup():
    assert reads(
        {"policies/x.rego": 'package lib\n\nsubject.tenant_name := "nlp" if input.kind == "Cohort"\n'}
    )


def test_an_import_wins_over_a_rule_of_the_same_name():
    files = {
        "policies/a.rego": f"package main\nname := {OWN}\n",
        "policies/b.rego": "package main\nimport data.lib.other.name\nx := data.gpuplane.tenants[name]\n",
        "policies/c.rego": 'package lib.other\nname := "nlp"\n',
    }
    assert reads(files)


def test_what_does_not_parse_is_taken_to_read_everything():
    broken = Policies({**SHIPPED, SUBJECT: SHIPPED[SUBJECT] + "}"})
    assert reads_other_tenants(broken.modules)
