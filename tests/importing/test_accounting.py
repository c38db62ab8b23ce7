"""Nothing in the input goes unnoticed, and nothing in it ends in a traceback."""

import random
from copy import deepcopy

import pytest
import yaml

from gpuplane.importing.run import ImportRequest, propose
from gpuplane.model.errors import RefusalError
from gpuplane.model.values import descend, dig, dotted
from tests.importing.inputs import (
    GPU,
    NAME,
    export,
    flavor,
    groups,
    kueue,
    local,
    namespace,
    node,
    proposed,
    queue,
)

LIMITED = {GPU: (4, 2, 1), "cpu": (32, 16, 8), "memory": "256Gi", "rdma/hca": 4, "pods": 20}
BEHAVIOUR = {
    "namespaceSelector": {"matchExpressions": [{"key": "team", "operator": "In", "values": ["ml"]}]},
    "queueingStrategy": "StrictFIFO",
    "stopPolicy": "HoldAndDrain",
    "fairSharing": {"weight": 2},
    "flavorFungibility": {"whenCanBorrow": "TryNextFlavor"},
    "admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"},
    "preemption": {
        "reclaimWithinCohort": "LowerPriority",
        "withinClusterQueue": "LowerOrNewerEqualPriority",
        "borrowWithinCohort": {"policy": "LowerPriority", "maxPriorityThreshold": 100},
    },
}
EVERYTHING = [
    flavor(
        "h100",
        nodeTaints=[{"key": "spot", "value": "yes", "effect": "NoExecute"}],
        tolerations=[{"key": GPU, "effect": "NoSchedule", "tolerationSeconds": 5}],
        topologyName="racks",
    ),
    flavor("plain"),
    kueue("Topology", "racks", {"levels": [{"nodeLabel": "example.com/rack"}]}),
    kueue("Cohort", "ml", {"parentName": "all", "resourceGroups": groups(h100={GPU: (2, 3, 1)})}),
    queue("a", "ml", BEHAVIOUR, h100=LIMITED, plain={"cpu": (10, 5), "memory": "40Gi"}),
    local("a", fairSharing={"weight": 3}),
    namespace("a", {"team": "ml", "pod-security.kubernetes.io/enforce": "baseline"}),
    kueue("WorkloadPriorityClass", "urgent", labels={"owner": "ops"}) | {"value": 900, "description": "Now"},
]
PLACES = list(descend(EVERYTHING))
NODE = node(
    "n", {"pool": "h100"}, {GPU: 8, "cpu": 96, "memory": "1Ti"}, taints=[{"key": "a", "effect": "NoExecute"}]
)


def with_value(objects, path, value):
    objects = deepcopy(objects)
    dig(objects, path[:-1])[path[-1]] = value
    return objects


def outcome(blank, objects):
    try:
        result = proposed(blank, objects)
    except RefusalError as error:
        return str(error)
    return result.files, result.proposal.notes


@pytest.mark.slow
def test_changing_any_value_changes_the_sources_or_the_report(blank):
    before = outcome(blank, EVERYTHING)
    assert not isinstance(before, str)
    unnoticed = []
    for path, value in PLACES:
        if not isinstance(value, dict | list):
            other = value + 1 if isinstance(value, int) else "1Gi" if value.endswith("Gi") else "other"
            unnoticed += [dotted(path)] * (outcome(blank, with_value(EVERYTHING, path, other)) == before)
    assert unnoticed == []


def test_an_unknown_field_is_named_wherever_it_is(blank):
    maps = [path for path, value in PLACES if isinstance(value, dict) and path[-1] != "nodeLabels"]
    objects = deepcopy(EVERYTHING)
    for path in maps:
        dig(objects, path)["novel"] = "thing"
    named = [each.field for each in proposed(blank, objects).proposal.notes if each.field.endswith("novel")]
    assert sorted(named) == sorted(dotted((*path[1:], "novel")) for path in maps)


def test_every_object_becomes_something_or_has_a_note(blank):
    strays = [flavor("unused"), namespace("web", {}), kueue("AdmissionCheck", "check"), local("b", "gone")]
    proposal = proposed(blank, [*EVERYTHING, NODE, *strays]).proposal
    assert len(proposal.outcomes) == len(EVERYTHING) + 1 + len(strays)
    explained = {
        each.subject for each in proposal.notes if each.topic in ("lost", "broken") and not each.field
    }
    assert {each.subject for each in proposal.outcomes if not each.became} == explained
    assert len(explained) == len(strays)


def test_what_the_server_adds_changes_nothing(blank):
    served = deepcopy(EVERYTHING)
    for body in served:
        body["status"] = {"conditions": [{"type": "Active", "status": "True"}]}
        body["metadata"] |= {
            "uid": "1",
            "resourceVersion": "2",
            "managedFields": [{"fieldsV1": {"f:spec": {}}}],
        }
    assert outcome(blank, served) == outcome(blank, EVERYTHING)


@pytest.mark.slow
def test_damaged_input_is_imported_or_refused_with_its_file(blank):
    rng, objects, refusals = random.Random(6), [*EVERYTHING, NODE], 0
    paths = [path for path, _ in descend(objects)]
    odd = [
        None,
        "",
        "x",
        "A b\n#",
        -1,
        0,
        0.5,
        "1m",
        "9E",
        10**30,
        True,
        [],
        [None],
        ["x"],
        {},
        {"a": {}},
        NAME,
    ]
    text = yaml.safe_dump_all(objects).encode()
    for turn in range(300):
        if turn % 6:
            content = export(with_value(objects, rng.choice(paths), rng.choice(odd)))
        else:
            at = rng.randrange(len(text))
            content = (
                text[:at] + rng.choice([b"", b"\xff", b"\t", b": ", b"*a", b"\n", b"["]) + text[at + 3 :]
            )
        try:
            propose(blank, ImportRequest([("damaged.yaml", content)]))
        except RefusalError as error:
            assert "damaged.yaml" in str(error)
            refusals += 1
    assert 50 < refusals < 250


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"kind: [", "in.yaml:2: this is not valid YAML"),
        (b"[" * 200 + b"]" * 200, "in.yaml:1: this is nested more than"),
        (b'{"kind": "A", "kind": "B"}', "in.yaml:1: the key kind is repeated"),
        (b"NAME  COHORT\nads   all\n", "export it with -o yaml"),
        (b"spec: {cohort: all}", "apiVersion must be given"),
        (b"- a", "in.yaml: document 1 must be a Kubernetes object, not a list"),
        (b"", "in.yaml has no ClusterQueue"),
        (export([kueue("Cohort", "a", version="v1alpha1")]), "apiVersion must be kueue.x-k8s.io/v1beta2 or"),
        (
            export([queue("a", h100={GPU: "many"})]),
            'nominalQuota must be a quantity, such as 4, 500m or 64Gi, not "many"',
        ),
        (export([flavor("a"), flavor("a", {})]), "ResourceFlavor a differs from the one in in.yaml"),
    ],
    ids=range(10),
)
def test_messages(blank, content, message):
    with pytest.raises(RefusalError) as refusal:
        propose(blank, ImportRequest([("in.yaml", content)]))
    assert message in str(refusal.value)
