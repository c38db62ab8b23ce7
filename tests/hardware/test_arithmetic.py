"""Nested cohorts and MIG layouts, against figures worked out by hand."""

from types import SimpleNamespace

import pytest

from gpuplane.model import mig
from gpuplane.model.capacity import Cohort
from gpuplane.model.platform import Quota


def holder(gpus, borrow=None, lend=None, above=None):
    quota = Quota(*(None if amount is None else {"gpu": amount} for amount in (gpus, borrow, lend)), False)
    return {"quota": {"prod": {"h100": quota}}, "department": above, "parent": above}


@pytest.mark.parametrize(
    ("spare", "departments", "tenants", "most"),
    [
        (4, {}, [holder(8, lend=2), holder(16, borrow=4, lend=6), holder(0)], [18, 20, 12]),
        (0, {"d": holder(2, borrow=3)}, [holder(4, above="d"), holder(10)], [9, 16]),
        (0, {"d": holder(2, lend=1)}, [holder(4, above="d"), holder(10)], [16, 11]),
        (0, {"d": holder(0, lend=50)}, [holder(4, lend=1, above="d"), holder(10)], [14, 11]),
        (
            5,
            {"d": holder(1, borrow=2), "e": holder(0, lend=3, above="d")},
            [holder(8, above="e"), holder(2, above="d"), holder(0)],
            [13, 8, 11],
        ),
    ],
)
def test_the_most_that_each_queue_can_have(spare, departments, tenants, most):
    platform = SimpleNamespace(
        tenants={index: SimpleNamespace(name=index, **each) for index, each in enumerate(tenants)},
        departments={name: SimpleNamespace(**each) for name, each in departments.items()},
        lenders_known=True,
    )
    cohort = Cohort(platform, SimpleNamespace(name="prod", spare={"h100": {"gpu": spare}}))
    found = [cohort.most(each["quota"]["prod"]["h100"], "h100", each["department"]) for each in tenants]
    assert found == [{"gpu": amount} for amount in most]


@pytest.mark.parametrize("model", mig.MODELS)
def test_the_most_instances_of_each_profile(model):
    most = [max(n for n in range(9) if mig.fits(model, {profile: n})) for profile in mig.MODELS[model]]
    assert most == ([4, 2, 1] if model == "a30" else [7, 4, 3, 2, 1, 1])


@pytest.mark.parametrize(
    ("layout", "fits"),
    [
        ({"1g.10gb": 2, "2g.20gb": 1, "3g.40gb": 1}, True),
        ({"3g.40gb": 1, "4g.40gb": 1}, True),
        ({"1g.10gb": 1, "2g.20gb": 3}, True),
        ({"1g.10gb": 1, "3g.40gb": 2}, False),
        ({"2g.20gb": 2, "4g.40gb": 1}, False),
        ({"1g.20gb": 3, "3g.40gb": 1}, False),
    ],
)
def test_mixed_layouts(layout, fits):
    assert mig.fits("a100-80gb", layout) is fits
