"""Which taints say that a node is faulty."""

import pytest

from gpuplane.live.doctor.faults import is_fault_taint


@pytest.mark.parametrize(
    ("taint", "expected"),
    [
        ("example.com/gpu-faulty=true", True),
        ("sagemaker.amazonaws.com/node-health-status=Unschedulable", True),
        ("example.com/state=quarantined", True),
        ("pool=default", False),
        ("pool=healthcare", False),
        ("health.example.edu/gpu=true", False),
        ("dedicated=predictive-maintenance", False),
    ],
)
def test_the_name_of_an_organisation_or_a_team_is_no_fault(taint, expected):
    key, value = taint.split("=")
    assert is_fault_taint({"key": key, "value": value}) == expected
