"""Admitting and evicting a run of any kind: by the real Kueue, or by the changes that it would make."""

from dataclasses import dataclass
from functools import reduce

from tests.testbed.client import Client, describe, holds
from tests.testbed.queues import wait_for_workload, workload_of
from tests.testbed.upstream import REPOSITORY, read_documents

# Some of what Kueue adds to each pod template of a run that it admits.
_MARKS = {
    "labels": {"kueue.x-k8s.io/podset": "main", "kueue.x-k8s.io/local-queue-name": "queue"},
    "annotations": {"kueue.x-k8s.io/workload": "workload"},
}


def _entry(run):
    [kinds] = read_documents([REPOSITORY / "components/kinds.yaml"])
    return next(k for k in kinds if (k["apiVersion"], k["kind"]) == (run["apiVersion"], run["kind"]))


def _nested(path, value):
    return reduce(lambda inner, key: {key: inner}, reversed(path.split(".")), value)


def _at(obj, path):
    return reduce(lambda inner, key: inner.get(key, {}), path.split("."), obj)


def _pod_templates(run):
    for pods in _entry(run).get("pods", ()):
        holders = _at(run, pods["each"]) if "each" in pods else [run]
        for holder in holders.values() if isinstance(holders, dict) else holders:
            if template := _at(holder, pods["template"]):
                yield template


def is_suspended(run):
    return _at(run, _entry(run)["suspend"]) is True


@dataclass(frozen=True)
class RealKueue:
    client: Client

    def admit(self, run):
        workload = wait_for_workload(self.client, run, "to be queued", bool)
        self.client.patch(workload, {"spec": {"active": True}})
        self.client.wait(run, "to be resumed", lambda live: not is_suspended(live))

    def evict(self, run):
        workload = workload_of(self.client, run)
        assert workload, f"Kueue does not know {describe(run)}"
        self.client.patch(workload, {"spec": {"active": False}})
        wait_for_workload(
            self.client, run, "to give its quota back", lambda live: not holds(live, "Admitted")
        )


@dataclass(frozen=True)
class KueueByHand:
    """Patches the fields that components/kinds.yaml names for the kind, under Kueue's field manager."""

    client: Client

    def admit(self, run):
        live = self.client.get(run)
        for template in _pod_templates(live):
            for field, marks in _MARKS.items():
                template.setdefault("metadata", {}).setdefault(field, {}).update(marks)
        self.client.patch(run, {"spec": live["spec"]}, manager="kueue")
        self._suspend(run, False)

    def evict(self, run):
        self._suspend(run, True)

    def _suspend(self, run, value):
        self.client.patch(run, _nested(_entry(run)["suspend"], value), manager="kueue")
