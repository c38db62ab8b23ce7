"""Random histories of edits, mistakes, releases and rollbacks, held to the promises after every step.

`documents` and `edits` are what people write and do, `sources` is what they mean by it, and `chance` chooses
their moves. `player` makes the moves, and puts each release before the oracle: `causes`, `plans` and `progress`.
The oracle reads branches with git and a YAML parser, and imports nothing from gpuplane.

`GPUPLANE_SEEDS=10-50` plays other histories. For many, run `python -m tests.release.histories`.
"""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from tests.release.histories.repository import Repository
from tests.release.histories.shortcuts import Shortcuts
from tests.release.histories.table import Table, seeds

pytestmark = pytest.mark.slow

ONCE_BROKEN = [
    "busy; rename-with-queues vision speech; publish resume; rollback dev speech; damage "
    "tenants/speech/tenant.yaml commented-out; write nlp embed 2; publish resume; repair speech; write speech "
    "train 1 4; publish",
    "serving; damage tenants/vision/chat.yaml commented-out; move tenants/vision/chat.yaml tenants/vision/chat; "
    "publish",
    "unpublished; publish resume; leave vision chat prod; publish resume; rollback dev vision; move tenants/nlp "
    "tenants/vision/nlp; publish",
    "serving; rename-with-queues vision speech; publish; add-tenant vision 3 vision; write vision embed 1; write "
    "speech train 3 2; namespaces speech speech; stop-all train tune; revert 1; publish resume",
    "serving; write vision tune 1 1; relabel-hardware blue; rename-with-queues nlp speech; publish resume; revert"
    " 1; revert 1; move tenants/nlp/tenant.yaml tenants/nlp/old/tenant.yaml; leave vision tune dev; write nlp "
    "tune 3 1; publish",
    "serving; write nlp train 2 4; delete tenants/vision; publish; merge 1 write vision tune 1 1; publish; "
    "promote staging; repair vision; rename-hardware h200; write nlp train 3 2; publish; promote staging platform",
    "busy; rename-with-namespaces nlp speech; write vision tune 3 4; quota vision 3; "
    "delete tenants/vision/train.yaml; templates 2; publish",
    "busy; stop-all train tune chat embed data; publish; move tenants/nlp/chat.yaml tenants/speech/chat.yaml; "
    "stated-move two; revert 0; write nlp data 2; publish resume",
    "busy; move tenants/nlp/tenant.yaml tenants/nlp/tenant.yml; write vision chat 2; publish",
    "busy; move tenants/nlp tenants/vision/nlp; publish",
    "busy; move tenants/nlp/train.yaml tenants/nlp/train.yaml.bak; publish",
    "busy; damage tenants/nlp/chat.yaml commented-out; publish",
    "busy; damage tenants/vision/tenant.yaml in-conflict; write nlp chat 2; publish",
    "busy; delete tenants/vision; publish; revert 0; publish",
    "busy; delete tenants/vision; write nlp train 2 4; merge 1 quota nlp 3; publish; rename-cluster east; publish",
    "busy; remove-low-priority; namespaces nlp other; merge 2 low-priority nlp train; publish",
    "busy; rename-with-namespaces vision speech; publish",
    "serving; stop nlp chat; publish; rename-with-namespaces nlp speech; publish",
    "busy; forbidden-image vision train; delete tenants/nlp/train.yaml; rename-hardware h200; publish",
    "serving; add-tenant speech 3; merge 1 rename-hardware h200; write nlp chat 3; publish",
    "serving; stated-move two; publish",
    "busy; add-tenant speech 1; publish; rollback dev; publish resume",
    "busy; rename-with-queues vision speech; publish; revert 0; move tenants/vision tenants/nlp/vision; "
    "publish; promote staging platform",
    "serving; templates 2; rename-with-queues vision speech; publish; templates 1; "
    "move tenants/nlp tenants/vision; damage tenants/speech/chat.yaml commented-out; publish",
    "serving; stop-all chat data; rename-cluster east; write vision chat 2; publish",
    "serving; add-tenant speech 1; publish; promote staging; rollback staging; promote staging",
    "busy; move tenants/nlp/train.yaml tenants/nlp/train.yaml.orig; "
    "damage tenants/nlp/train.yaml.orig commented-out; publish",
    "busy; write nlp train 1 1; rename-with-queues nlp speech; publish; add-tenant nlp 2; "
    "low-priority speech train; publish",
    "busy; delete tenants/vision; publish; merge 1 write vision tune 1 1; rename-with-queues nlp speech; publish",
    "busy; rename-tenant vision speech; publish; add-tenant vision 3; write speech data 3; publish",
    "busy; quota vision 3; delete tenants/vision; publish; revert 0; publish",
    "serving; rename-with-queues vision speech; write speech data 3; add-tenant vision 3; publish; revert 0; publish",
    "serving; delete tenants/vision; rename-with-namespaces nlp vision; write vision chat 3; publish",
    "serving; rename-with-queues vision speech; write speech embed 3; publish; revert 1; publish",
    "unpublished; publish; promote staging platform; promote staging; rollback staging; promote staging",
    "busy; rename-with-queues nlp speech; publish; promote staging; rollback dev",
    "serving; server two; publish",
    "serving; move-hardware; publish",
    "busy; write nlp chat 2; publish; promote staging; rollback staging nlp; write nlp tune 1 1; publish; "
    "promote staging nlp",
]


@pytest.fixture(scope="module")
def table(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("histories")
    with ExitStack() as stack:
        table = Table(folder, Shortcuts(folder, stack))
        yield table
    print(table.totals())


@pytest.mark.parametrize("seed", seeds())
def test_the_promises_hold_throughout(table, seed):
    if failure := table.play(seed):
        pytest.fail(str(table.shortened(failure)), pytrace=False)


def test_they_hold_with_the_whole_catalogue_and_a_remote(table):
    if failure := table.play(seeds()[0], is_whole=True):
        pytest.fail(str(failure), pytrace=False)


@pytest.mark.parametrize("history", ONCE_BROKEN)
def test_they_hold_where_they_once_broke(table, history):
    if failure := table.replay(history):
        pytest.fail(str(failure), pytrace=False)


def test_the_oracle_sees_a_run_go_that_its_author_did_not_remove(table, monkeypatch):
    table.replay("busy")
    commit, path = Repository.commit, "tenants/vision/train.yaml"

    def commit_without_the_run(repository, old, new, parents):
        return commit(repository, old, {other: file for other, file in new.items() if other != path}, parents)

    monkeypatch.setattr(Repository, "commit", commit_without_the_run)
    failure = table.replay("busy; notes 1; publish")
    assert failure.fault.kind == "a run went without a cause"


def test_the_oracle_sees_a_plan_that_names_nothing_and_shortens_its_history(table, monkeypatch):
    run = Repository.run

    def run_with_an_empty_plan(repository, *arguments):
        outcome = run(repository, *arguments)
        if arguments[0] != "plan":
            return outcome
        return replace(outcome, report={"environments": [{"name": "dev", "consequences": []}]})

    monkeypatch.setattr(Repository, "run", run_with_an_empty_plan)
    failure = table.shortened(table.replay("busy; notes 1; stop nlp chat; write vision chat 2; publish"))
    assert failure.fault.kind == "plan --base does not name a service that it ends"
    assert failure.moves == ["stop nlp chat", "publish"]
