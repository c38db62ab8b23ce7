"""Admitting and evicting a run of any kind: by the real Kueue, or by the changes that it would make."""

from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce

from tests.support.repo import PROJECT
from tests.testbed.client import Client, holds, ref
from tests.testbed.queues import wait_for_workload
from tests.testbed.upstream import read_documents

[KINDS] = read_documents([PROJECT / "components/kinds.yaml"])

_KUEUE = "kueue.x-k8s.io"
# What Kueue adds to each pod template of a run that it admits.
_LABELS = {f"{_KUEUE}/{key}": "any" for key in ("podset", "local-queue-name", "cluster-queue-name")}
_ANNOTATIONS = {f"{_KUEUE}/workload": "any"}
# Their Go types leave out a false flag, so Kueue resumes them by removing it.
_OMIT_FALSE = {"RayJob"}
_SCHEDULING = {"nodeSelector", "tolerations", "schedulingGates"}


def _entry(run):
    return next(k for k in KINDS if (k["apiVersion"], k["kind"]) == (run["apiVersion"], run["kind"]))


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

    def receive(self, *objects):
        """Its webhooks have already seen them."""

    def admit(self, *runs):
        self._activate(runs, True)
        for run in runs:
            self.client.wait(run, "to be resumed", lambda live: not is_suspended(live))

    def evict(self, *runs):
        self._activate(runs, False)
        for run in runs:
            wait_for_workload(
                self.client, run, "to give its quota back", lambda live: not holds(live, "Admitted")
            )

    def evict_pod(self, pod):
        self._activate([pod], False)
        self.client.wait_gone(pod)

    def _activate(self, owners, active):
        for owner in owners:
            workload = wait_for_workload(self.client, owner, "to be queued", bool)
            self.client.patch(workload, {"spec": {"active": active}})


@dataclass(frozen=True)
class KueueByHand:
    """Changes the fields that components/kinds.yaml names for each kind, under Kueue's field manager."""

    client: Client

    def receive(self, *objects):
        """What its webhooks add to new objects."""
        for obj in objects:
            entry = _entry(obj)
            with self._editing(obj) as live:
                if "podsFrom" in entry:
                    patch = {"template": {"spec": {}}}
                    live["spec"]["runtimePatches"] = [
                        {"manager": f"{_KUEUE}/manager", "trainingRuntimeSpec": patch}
                    ]
                for template in _pod_templates(live) if "replicas" in entry else ():
                    labels = {
                        key: value for key, value in live["metadata"]["labels"].items() if _KUEUE in key
                    }
                    _mark(template, labels, {f"{_KUEUE}/pod-suspending-parent": entry["integration"]})

    def admit(self, *runs):
        for run in runs:
            self._set_pods(run, _assign)
            self._suspend(run, None if run["kind"] in _OMIT_FALSE else False)

    def evict(self, *runs):
        for run in runs:
            self._suspend(run, True)
            if run["kind"] == "Job":
                # A Job's template may change only before it starts.
                self.client.patch(run, {"status": {"startTime": None}}, subresource="status", manager="kueue")
            self._set_pods(run, _restore)

    def evict_pod(self, pod):
        self.client.delete(pod)
        self.client.wait_gone(pod)

    def _set_pods(self, run, change):
        with self._editing(run) as live:
            for template in _pod_templates(live):
                change(template)
            if source := _entry(run).get("podsFrom"):
                patch = live["spec"]["runtimePatches"][0]["trainingRuntimeSpec"]["template"]
                patch["spec"] = {"replicatedJobs": self._patches(live, source)} if change is _assign else {}

    def _patches(self, run, source):
        """Kueue leaves a TrainJob's runtime as it is, and puts its changes into the TrainJob."""
        name, patches = _at(run, source["reference"])["name"], []
        runtime = self.client.get(ref(run["apiVersion"], source["kind"], name, run["metadata"]["namespace"]))
        for job in runtime["spec"]["template"]["spec"]["replicatedJobs"]:
            pod = job["template"]["spec"]["template"]
            _assign(pod)
            spec = {key: pod["spec"][key] for key in pod["spec"].keys() & _SCHEDULING}
            patches.append({"name": job["name"]} | _nested("template.spec.template", pod | {"spec": spec}))
        return patches

    @contextmanager
    def _editing(self, obj):
        live = self.client.get(obj)
        yield live
        replace = {"op": "replace", "path": "/spec", "value": live["spec"]}
        self.client.patch(obj, [replace], manager="kueue", style="json")

    def _suspend(self, run, value):
        self.client.patch(run, _nested(_entry(run)["suspend"], value), manager="kueue")


def _mark(template, labels, annotations):
    for field, marks in (("labels", labels), ("annotations", annotations)):
        template["metadata"].setdefault(field, {}).update(marks)


def _assign(template):
    _mark(template, _LABELS, _ANNOTATIONS)
    if any(key.endswith("-topology") for key in template["metadata"]["annotations"]):
        template["spec"]["schedulingGates"] = [{"name": f"{_KUEUE}/topology"}]


def _restore(template):
    template["spec"].pop("schedulingGates", None)
    for field, marks in (("labels", _LABELS), ("annotations", _ANNOTATIONS)):
        for key in marks:
            del template["metadata"][field][key]
