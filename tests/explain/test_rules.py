"""Every rule that gpuplane can report is explained."""

from gpuplane.load.rules import own_rules
from tests.explain.rule_ids import reported_rules


def test_the_explained_rules_are_exactly_those_that_are_reported():
    assert set(own_rules()) == reported_rules(), "see tools/gpuplane/load/rules.yaml"


def test_each_has_a_reason_and_a_fix_in_sentences():
    for rule in own_rules().values():
        assert rule.reason.endswith(".") and rule.fix.endswith("."), rule.name
        assert rule.severity in ("error", "warning"), rule.name
