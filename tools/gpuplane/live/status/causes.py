"""Explains how one container or pod ended, from what its kubelet and container runtime say.

It matches parts of their messages. The kubelet's are in Kubernetes' `pkg/kubelet/kubelet.go` (`rejectPod`) and
`pkg/kubelet/eviction/helpers.go`, and runc's in its `libcontainer/standard_init_linux.go`.
"""

import re
from dataclasses import replace

from gpuplane.live.objects import true_condition
from gpuplane.live.status.results import Cause
from gpuplane.model.values import Json, dig

_SIGNALS = {1: "HUP", 2: "INT", 3: "QUIT", 4: "ILL", 6: "ABRT", 7: "BUS", 8: "FPE", 9: "KILL", 11: "SEGV"}
_SIGNALS |= {13: "PIPE", 15: "TERM"}
"""Linux's numbers, which the machine that runs gpuplane may not share."""
_NOT_FOUND, _DENIED = "is not found", "may not be run"
_SHELL_CODES = {126: _DENIED, 127: _NOT_FOUND}
_EXEC = re.compile(r'exec: "(.+?)": .*?(permission denied|not found in \$PATH|no such file or directory)')
_INTERPRETER = re.compile(
    r"^exec (\S+): (permission denied|no such file or directory|exec format error)$", re.M
)
_UNDER_ROOT = re.compile(r"(?=.*permission denied).*(?<![\w./-])/root\b", re.I)
_LOW_ON = re.compile(r"low on resource: ([-\w]+)")
_OVER_OWN_LIMIT = re.compile(r"exceeds the (total )?limit|exceeded its local ephemeral storage limit")
_RESOURCES = {"ephemeral-storage": "disk", "inodes": "disk", "pids": "process ids"}
_OTHER_USER = (
    "build on the image with `RUN chmod a+rx /root`, or ask for the trait run-as-root. "
    "If the image has a user of its own, name it with `user: UID`"
)


def of_pod(pod: Json) -> Cause | None:
    """Returns why a failed pod ended, if that was not its containers' own doing."""
    node = dig(pod, ("spec", "nodeName"), "its node")
    reason, detail = dig(pod, ("status", "reason")), dig(pod, ("status", "message"), "")
    if detail.startswith("Pod was rejected") or reason == "UnexpectedAdmissionError":
        help = f"the program never started. If it happens again, ask the platform team to look at {node}"
        return Cause("node-rejected", f"was rejected by the node {node} ({reason})", reason, detail, help)
    if reason == "Evicted":
        return _eviction(node, detail)
    if taken := true_condition(pod, "TerminatedByKueue", "DisruptionTarget"):
        why = taken.get("reason", "")
        return Cause("displaced", f"had to leave {node} ({why})", why, taken.get("message") or detail or None)
    return None


def _eviction(node: str, detail: str) -> Cause:
    low = _LOW_ON.search(detail)
    resource = _RESOURCES.get(low[1], low[1]) if low else None
    more_disk = "write large files to a volume, or raise `disk`"
    if _OVER_OWN_LIMIT.search(detail):
        what, help = f"was evicted from {node} for writing more than its share of the disk", more_disk
    elif resource:
        what, help = f"was evicted from {node}, which was low on {resource}", more_disk * (resource == "disk")
    else:
        what, help = f"was evicted from {node}: {detail or 'no reason is given'}", ""
    return Cause("evicted", what, "evicted", detail or None, help)


def of_container(end: Json, user: int | None) -> Cause:
    """Returns why a container ended. `end` is its `terminated` state, and `user` is whom it ran as."""
    code, reason = end.get("exitCode"), end.get("reason")
    if reason == "OOMKilled":
        help = "raise `memory`, or use less; /dev/shm counts too"
        return Cause("out-of-memory", "ran out of memory", "out of memory", help=help)
    if reason in ("StartError", "ContainerCannotRun"):
        return of_start(end.get("message", ""), user)
    if reason in ("ContainerStatusUnknown", "Unknown"):
        return Cause("error", "was lost by its node, as in a restart", "lost by its node", end.get("message"))
    if code in _SHELL_CODES:
        means = f"a command {_SHELL_CODES[code]}"
        help = _program_help(_SHELL_CODES[code], user)
        return Cause("error", f"exited with code {code} ({means})", f"exit code {code}: {means}", help=help)
    if signal := signal_of(end):
        return Cause("error", f"exited with code {code} ({signal})", f"exit code {code}, {signal}")
    return Cause("error", f"exited with code {code}", f"exit code {code}")


def of_probe(message: str) -> Cause:
    """Returns the cause for a container that its kubelet stopped. `message` is that of the failed probe's event."""
    probe = message.partition(" ")[0].lower()
    help = "if it needs longer to start, raise `startupTimeout`; otherwise check `port` and `healthPath`"
    brief = f"its {probe} probe failed"
    return Cause("probe", f"was stopped because {brief}", brief, message, help * (probe == "startup"))


def of_start(detail: str, user: int | None) -> Cause:
    """Returns why the container runtime could not start a command."""
    brief = help = ""
    if match := _EXEC.search(detail):
        program, problem = match[1], _DENIED if match[2] == "permission denied" else _NOT_FOUND
        if problem == _DENIED and user and f"stat {program}" in detail:
            place = "under /root, which" if program.startswith("/root/") else "in a folder that"
            brief, help = f"{program} is {place} is closed to user {user}", _OTHER_USER
        else:
            # A search of PATH passes over the folders that it may not read, but a whole path shows its own error.
            is_plainly_absent = problem == _NOT_FOUND and "/" in program
            brief, help = f"{program} {problem}", _program_help(problem, None if is_plainly_absent else user)
    what = f"could not start: {brief}" if brief else "could not start"
    return Cause("container-error", what, brief, detail or None, help)


def _program_help(problem: str, user: int | None) -> str:
    check = (
        "check `command` and the image's PATH"
        if problem == _NOT_FOUND
        else "check that the file is executable"
    )
    return f"{check}. If it is under /root, which is closed to user {user}: {_OTHER_USER}" if user else check


def with_last_words(cause: Cause, words: str, user: int | None) -> Cause:
    """Returns a cause with the help that the end of the container's log suggests."""
    if cause.reason != "error":
        return cause
    if match := _INTERPRETER.search(words):
        program, problem = match.groups()
        if problem == "exec format error":
            help = f"{program} is built for another kind of processor, or is a script without a #! line"
        elif problem == "no such file or directory":
            help = f"{program} is there, but the interpreter on its #! line, or its loader, is not"
        else:
            help = f"the interpreter on the #! line of {program} {_DENIED}: {_program_help(_DENIED, user)}"
        return replace(cause, help=help)
    if user and any(map(_UNDER_ROOT.match, words.splitlines())):
        return replace(cause, help=f"it uses /root, which is closed to user {user}: {_OTHER_USER}")
    return cause


def signal_of(end: Json) -> str | None:
    """Returns the signal that ended a container. Runtimes and shells report one as 128 plus its number."""
    name = _SIGNALS.get(end.get("signal") or end.get("exitCode", 0) - 128)
    return name and f"SIG{name}"


def user_of(pod: Json, container: str) -> int | None:
    """Returns the user that a pod's container is told to run as."""
    spec, path = pod["spec"], ("securityContext", "runAsUser")
    own = (
        item for item in (*spec["containers"], *spec.get("initContainers", ())) if item["name"] == container
    )
    user: int | None = dig(next(own, {}), path, dig(spec, path))
    return user
