"""Which endings use a retry on every version of Kubernetes, as real kubelets report them."""

import pytest

from tests.containers.endings import SAVES, evict, is_unharmed, start, started
from tests.testbed.kueue import admit, preempt

pytestmark = pytest.mark.slow


def test_a_trial_that_saves_and_exits_with_0_is_not_finished_by_a_drain(bench):
    job = start(bench, SAVES, type="sweep", grid={"SEED": [1]}, retries=1)
    evict(bench, first := started(bench))
    started(bench, after=first)
    assert is_unharmed(bench, job)


def test_nor_is_any_run_by_a_preemption(bench):
    job = start(bench, SAVES)
    first = started(bench)
    preempt(bench.client, job)
    bench.client.wait_gone(first)
    admit(bench.client, job)
    started(bench, after=first)
    assert is_unharmed(bench, job)
