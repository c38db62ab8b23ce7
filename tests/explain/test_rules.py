"""Every rule of gpuplane's own is explained. The type RuleId keeps any other from being reported."""

from gpuplane.model import rules
from gpuplane.model.rules import OWN_RULES


def test_each_constant_is_named_after_its_id():
    constants = {
        name: value for name, value in vars(rules).items() if name.isupper() and isinstance(value, str)
    }
    assert constants == {name.upper().replace("-", "_"): name for name in OWN_RULES}


def test_each_has_a_reason_and_a_fix_in_sentences():
    for rule in OWN_RULES.values():
        assert rule.reason.endswith(".") and rule.fix.endswith("."), rule.name
