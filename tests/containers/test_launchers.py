"""Who pays for an ending, and what is refused, under each launcher's real operator and the real Kueue."""

import pytest
import yaml

from tests.containers.training import LAUNCHERS, Training, saving, training_bench
from tests.gate.test_launchers import ACCEPTED, NEVER_STARTED, REFUSED
from tests.testbed.client import ApiError
from tests.testbed.launchers import VARIABLES, require

pytestmark = pytest.mark.slow

GANGS = [launcher for launcher in LAUNCHERS if launcher != "mpijob"]
"""An mpijob needs OpenSSH in its image. See test_mpi.py."""
UNTIL_SAVED = """
cd $CHECKPOINT_DIR
[ ! -e saved ] || exit 0
trap 'sleep 3; touch saved; exit 1' TERM
echo training
until [ -e saved ]; do sleep 0.5; done
"""


@pytest.fixture(scope="module")
def shared_bench(servers, tmp_path_factory):
    with training_bench(tmp_path_factory.mktemp("launchers")) as bench:
        yield bench


@pytest.mark.parametrize("launcher", GANGS)
def test_a_drained_pod_uses_no_retry(bench, launcher):
    run = Training(bench, launcher, command=["sh", "-c", UNTIL_SAVED], retries=0, traits=saving(retries=0))
    run.prints("training", times=2)
    run.evict(bench.pods("train")[0])
    assert run.outcome() == "succeeded", bench.report()


@pytest.mark.parametrize("launcher", GANGS)
@pytest.mark.parametrize(("retries", "outcome"), [(1, "succeeded"), (0, "failed")])
def test_a_crash_uses_a_retry(bench, launcher, retries, outcome):
    command = ["sh", "-c", "! mkdir $CHECKPOINT_DIR/crashed && sleep 10"]
    run = Training(bench, launcher, gpus=1, command=command, retries=retries, traits=saving(retries=retries))
    assert run.outcome() == outcome


@pytest.mark.parametrize("launcher", GANGS)
def test_the_time_limit_ends_a_run(bench, launcher):
    run = Training(bench, launcher, command=["sleep", "inf"], timeLimit="10s", gracePeriod="1s")
    if launcher == "pytorchjob":
        # Its operator sets no timer for a run that was queued, so Kueue ends it.
        bench.wait("Kueue to end it", lambda: run.workload()["spec"].get("active") is False)
    else:
        assert run.outcome() == "failed"


def test_the_webhooks_refuse_what_the_gate_refuses(bench):
    require(*VARIABLES)

    def is_accepted(text):
        body = yaml.safe_load(text)
        body["metadata"]["namespace"] = "default"
        try:
            return bool(bench.client.create(body, dry_run=True))
        except ApiError as error:
            assert error.status in (400, 403, 422), error
            return False

    assert [text for text in [*ACCEPTED, *NEVER_STARTED] if not is_accepted(text)] == []
    assert [text for text in REFUSED if is_accepted(text)] == []
