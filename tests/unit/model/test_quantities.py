import random

import pytest

from gpuplane.model.quantities import canonical, parse


@pytest.mark.parametrize(
    ("resource", "written", "spelling"),
    [
        ("cpu", "12000m", "12"),
        ("cpu", "1000", "1k"),
        ("cpu", 0.5, "500m"),
        ("cpu", "1e3", "1k"),
        ("cpu", "0.0001", "1m"),
        ("nvidia.com/gpu", "1024", "1024"),
        ("memory", "1024Gi", "1Ti"),
        ("memory", "1.5Gi", "1536Mi"),
        ("memory", "0.1Gi", "107374182"),
        ("memory", "64000M", "64G"),
        ("storage", "0Gi", "0"),
    ],
)
def test_the_canonical_spelling(resource, written, spelling):
    assert canonical(resource, parse(written)) == spelling


@pytest.mark.parametrize("written", ["64GB", "64 Gi", "64gi", "64K", "-1", "", "Gi", "1e3Gi", "1\n", "٣"])
def test_what_is_no_quantity_is_refused(written):
    with pytest.raises(ValueError, match="is not a quantity"):
        parse(written)


@pytest.mark.parametrize("resource", ["cpu", "memory"])
def test_spelling_keeps_the_amount_and_leaves_no_factor_for_a_larger_suffix(resource):
    generator = random.Random(0)
    for _ in range(2000):
        amount = (
            generator.randrange(1, 5000) * 1000 ** generator.randrange(4) * 1024 ** generator.randrange(3)
        )
        spelling = canonical(resource, amount)
        assert parse(spelling) == amount
        assert int(spelling.rstrip("mkKMGTPEi")) % (1024 if spelling.endswith("i") else 1000)
