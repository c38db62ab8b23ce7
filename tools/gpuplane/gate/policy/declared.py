"""Puts what the platform declares for pods and namespaces before the policies, apart from any tenant's objects.

A value that a policy refuses is then one finding at its own line, even before a component gets it. Each value is tried
on a sample object. It is at fault if a rule finds more with it than without it, and still finds that when the sample
has all the other values too.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

from gpuplane.engines.limits import OverrunError
from gpuplane.gate.policy.evaluate import PolicyInput, Verdict, evaluate
from gpuplane.gate.policy.files import Policies
from gpuplane.model import labels
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.hardware import Hardware, PodSettings, variable_entry
from gpuplane.model.platform import Cluster, Platform
from gpuplane.model.quantities import UNIT, spelled
from gpuplane.model.values import Json, descend, ensure

_POD = ("spec", "template")
_VARIABLES = (*_POD, "spec", "containers")


@dataclass(frozen=True)
class _Value:
    """One declared value, with the path and key that it has in a sample."""

    origin: Origin
    path: tuple[str, ...]
    key: str
    value: object


@dataclass(frozen=True)
class _Trial:
    """A sample object, and the values to try on it."""

    env: str
    sample: Json
    values: Sequence[_Value]

    def objects(self) -> list[Json]:
        """Returns the sample with no value, with all, and with each alone."""
        return [self._with(some) for some in ([], self.values, *([value] for value in self.values))]

    def _with(self, values: Sequence[_Value]) -> Json:
        body = deepcopy(self.sample)
        for value in values:
            if value.path == _VARIABLES:
                ensure(body, *_POD, "spec")["containers"][0]["env"].append(value.value)
            else:
                ensure(body, *value.path)[value.key] = value.value
        return body

    def findings(self, verdicts: Sequence[Sequence[Verdict]]) -> Iterator[Finding]:
        """`verdicts` has an item for each of `objects`."""
        bare, together, *alone = verdicts
        old, new = ({found.message for found in some} for some in (bare, together))
        for value, own in zip(self.values, alone, strict=True):
            standing = [found for found in own if found.message in old | new]
            # A value may also reword a message, such as one that lists the labels which are missing.
            more = Counter(found.rule for found in standing) - Counter(found.rule for found in bare)
            for found in standing:
                if found.rule in more and found.message not in old and found.severity == "error":
                    yield Finding(found.rule, found.message, value.origin, found.help, envs=(self.env,))


def check_declared(
    platform: Platform, contexts: Mapping[str, Json], policies: Policies, opa_url: str | None
) -> list[Finding]:
    """Checks the declarations of the environments in `contexts`. It starts OPA only if there are any."""
    trials = [
        trial
        for env in contexts
        for cluster in platform.environments[env].clusters
        for trial in _trials(env, cluster, platform)
        if trial.values
    ]
    inputs = [PolicyInput(contexts[trial.env] | {"tenants": {}}, trial.objects()) for trial in trials]
    # The check of the real objects reports a policy that fails, or that passes a limit.
    try:
        evaluation = evaluate(policies, inputs, opa_url) if inputs else None
    except OverrunError:
        return []
    if not evaluation or evaluation.findings:
        return []
    verdicts: list[list[list[Verdict]]] = [[[] for _ in item.objects] for item in inputs]
    for verdict in evaluation.verdicts:
        verdicts[verdict.input_index][verdict.object_index].append(verdict)
    return [finding for trial, own in zip(trials, verdicts, strict=True) for finding in trial.findings(own)]


def _trials(env: str, cluster: Cluster, platform: Platform) -> Iterator[_Trial]:
    place, path = cluster.origin.at("spec", "namespaceLabels"), ("metadata", "labels")
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "sample", "labels": {}}}
    yield _Trial(env, namespace, list(_entries(cluster.namespace_labels, place, path)))
    for hardware in (platform.hardware[name] for name in cluster.nodes):
        layers = filter(None, (cluster.pods, hardware.pods, *cluster.storage_pods.values()))
        values = [*(value for layer in layers for value in _declared(layer)), *_in_settings(hardware)]
        winners = {(value.path, value.key): value for value in values}
        # A storage class wins only in some pods, so what it replaces is tried as well.
        of_all = filter(None, (cluster.pods, hardware.pods))
        without_classes = {(value.path, value.key): value for layer in of_all for value in _declared(layer)}
        if values:
            yield _Trial(env, _sample_job(hardware), list(winners.values()))
        if any(winners[key] != value for key, value in without_classes.items()):
            yield _Trial(env, _sample_job(hardware), list(without_classes.values()))


def _declared(pods: PodSettings) -> Iterator[_Value]:
    if pods.runtime_class:
        yield _Value(pods.origin.at("runtimeClass"), (*_POD, "spec"), "runtimeClassName", pods.runtime_class)
    yield from _entries(pods.labels, pods.origin.at("labels"), (*_POD, "metadata", "labels"))
    yield from _entries(pods.annotations, pods.origin.at("annotations"), (*_POD, "metadata", "annotations"))
    variables = {name: variable_entry(name, value) for name, value in pods.variables.items()}
    yield from _entries(variables, pods.origin.at("envVars"), _VARIABLES)


def _in_settings(hardware: Hardware) -> Iterator[_Value]:
    """Yields the texts of each `envVars` in a Hardware's `settings`, which a type or trait gives to containers."""
    for path, value in descend(hardware.settings):
        if path[-2:-1] == ("envVars",) and isinstance(name := path[-1], str) and isinstance(value, str):
            place = hardware.origin.at("spec", "settings", *path, on_key=True)
            yield _Value(place, _VARIABLES, name, variable_entry(name, value))


def _entries(written: Mapping[str, object], origin: Origin, path: tuple[str, ...]) -> Iterator[_Value]:
    return (_Value(origin.at(key, on_key=True), path, key, value) for key, value in written.items())


def _sample_job(hardware: Hardware) -> Json:
    """Returns a Job that the policies' messages call "every pod"."""
    share = spelled(hardware.share(UNIT))
    container = {
        "name": "main",
        "image": "sample:v1",
        "env": [] if hardware.resource else [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}],
        "resources": {"requests": share, "limits": share},
    }
    own = {labels.COMPONENT: "every pod", labels.HARDWARE: hardware.name}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "sample", "namespace": "sample", "labels": own},
        "spec": {"template": {"metadata": {"labels": dict(own)}, "spec": {"containers": [container]}}},
    }
