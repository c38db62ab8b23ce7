"""Orders a container's variables so that each `$(NAME)` in `envVars` expands, and reports those that cannot.

The kubelet expands only the variables that come earlier in the list, and knows none of the image's. See
`makeEnvironmentVariables` in Kubernetes' pkg/kubelet/kubelet_pods.go, and `Expand` in
third_party/forked/golang/expansion/expand.go.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from gpuplane.model import rules
from gpuplane.model.components import Component
from gpuplane.model.findings import Finding, KeyPath, guess
from gpuplane.model.manifests import Manifest
from gpuplane.model.pods import containers
from gpuplane.model.rules import Severity
from gpuplane.model.values import Json, descend, dig

_REFERENCE = re.compile(r"\$\$|\$\(([-.\w]+)\)")
_SHELL_REFERENCE = re.compile(r"\$\$|\$\{([A-Z_][A-Z0-9_]*)[:}]|\$([A-Z_][A-Z0-9_]+)\b")
_FROM_THE_KUBELET = ("KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT")
_FROM_THE_OPERATOR = {"LeaderWorkerSet": ("LWS_LEADER_ADDRESS", "LWS_GROUP_SIZE", "LWS_WORKER_INDEX")}
"""Variables that are put before a container's own. See `AddLWSVariables` in LWS's pkg/utils/pod/pod_utils.go."""
_INDEX = "JOB_COMPLETION_INDEX"
_INDEX_FIELD = "metadata.annotations['batch.kubernetes.io/job-completion-index']"

_Written = Mapping[tuple[str | None, str], KeyPath]
"""The path of each variable with a $, by its container and name. None stands for every container."""


def order_variables(manifest: Manifest) -> list[Finding]:
    """Reorders the variables of a component's containers in place. Nothing changes unless `envVars` has a $."""
    component = manifest.component
    if not (component and manifest.workloads and (written := _written(component.parameters))):
        return []
    findings: list[Finding] = []
    for workload in manifest.workloads:
        provided = (*_FROM_THE_KUBELET, *_FROM_THE_OPERATOR.get(workload.kind.kind, ()))
        for pods in workload.pod_sets:
            is_indexed = dig(workload.body, (*pods.path[:-1], "completionMode")) == "Indexed"
            for container in containers(pods.template["spec"]):
                if is_indexed and container.get("env"):
                    _declare_index(container["env"])
                findings += _Container(component, written, container).order(provided)
    # Several containers get the same variable. One finding for its line is enough.
    first: dict[object, Finding] = {}
    for finding in findings:
        first.setdefault((finding.origin, finding.severity), finding)
    return list(first.values())


def _written(parameters: Json) -> _Written:
    return {
        (dig(parameters, (*path[:-2], "name")) if path[:-2] else None, str(path[-1])): path
        for path, value in descend(parameters)
        if isinstance(value, str) and "$" in value and path[-2:-1] == ("envVars",)
    }


def _references(variable: Json) -> list[str]:
    return [name for name in _REFERENCE.findall(variable.get("value") or "") if name]


def _declare_index(variables: list[Json]) -> None:
    """Adds an Indexed Job's index if a variable refers to it, because Kubernetes would add it only at the end.

    See `addCompletionIndexEnvVariable` in pkg/controller/job/indexed_job_utils.go.
    """
    is_used = any(_INDEX in _references(variable) for variable in variables)
    if is_used and all(variable["name"] != _INDEX for variable in variables):
        field = {"apiVersion": "v1", "fieldPath": _INDEX_FIELD}
        variables.append({"name": _INDEX, "valueFrom": {"fieldRef": field}})


@dataclass(frozen=True)
class _Container:
    """One rendered container, with the places where its author wrote its variables."""

    component: Component
    written: _Written
    body: Json

    def order(self, provided: Collection[str]) -> Iterator[Finding]:
        """Moves each variable behind those that it refers to, and yields the findings."""
        # Of several entries with one name the last counts, so they move together.
        entries: dict[str, list[Json]] = {}
        for variable in self.body.get("env") or ():
            entries.setdefault(variable["name"], []).append(variable)
        needs = {
            name: [other for other in _references(same[-1]) if other in entries and other != name]
            for name, same in entries.items()
        }
        known = {*entries, *provided}
        for name, same in entries.items():
            yield from self._check_text(same[-1], known) if self._path(name) else ()
        if not any(needs.values()):
            return
        try:
            ordered = list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
            message = f"these variables refer to each other in a circle: {' -> '.join(cycle)}"
            place = min(filter(self._path, cycle), default=cycle[0])
            yield self._finding(place, message, "write out the value of one of them")
            return
        ordered = [*(name for name in entries if not needs[name]), *(name for name in ordered if needs[name])]
        self.body["env"] = [variable for name in ordered for variable in entries[name]]

    def _check_text(self, variable: Json, known: Collection[str]) -> Iterator[Finding]:
        """Reports the references in one value that would stay as text."""
        name, references = variable["name"], _references(variable)
        text = variable.get("value", "").replace("$$", "$")
        in_shell_style = [match[1] or match[2] for match in _SHELL_REFERENCE.finditer(text)]
        if name in references or name in in_shell_style:
            message = f"{name} refers to itself, and Kubernetes cannot add to the image's value"
            help = "write out the whole value, or set it in a shell in command"
            # Without the image's PATH, its programs are not found. Most other variables still work.
            yield self._finding(name, message, help, "error" if name == "PATH" else "warning")
            return
        if self._is_kept_as_text(variable, known):
            message = f"{name} arrives exactly as written, because this catalogue reads no $( or $$( in it"
            yield self._finding(name, message, "write out the whole value", "warning")
        for other in references:
            if other not in known and not self.body.get("envFrom"):
                message = (
                    f"$({other}) stays as text, because container {self.body['name']} has no such variable"
                )
                hint = guess(other, sorted(known)) or "the image's own variables cannot be used."
                yield self._finding(name, message, f"{hint} For the text, write $$({other})", "warning")
        for other in filter(None, in_shell_style):
            message = f"${other} stays as text, because no shell reads the value of {name}"
            way_out = f"write $({other})" if other in known else "write out its value"
            yield self._finding(name, message, f"{way_out}, unless you mean that text", "warning")

    def _is_kept_as_text(self, variable: Json, known: Collection[str]) -> bool:
        """Says whether the template has escaped a reference or an escape that the author wrote."""
        written = dig(self.component.parameters, self._path(variable["name"]))
        if not isinstance(written, str) or variable.get("value") != written.replace("$", "$$"):
            return False
        names = _references({"value": written})
        return "$$(" in written or any(name in known or self.body.get("envFrom") for name in names)

    def _path(self, name: str) -> KeyPath:
        return self.written.get((self.body["name"], name)) or self.written.get((None, name), ())

    def _finding(self, name: str, message: str, help: str, severity: Severity = "error") -> Finding:
        place = self.component.at(*self._path(name))
        return self.component.finding(rules.VARIABLE_REFERENCE, message, place, help, severity)
