"""Polls a run, and tells each change of its state."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from gpuplane.live.runs.target import Target
from gpuplane.live.status.results import ComponentStatus

_SHORTEST, _LONGEST = 0.05, 2.0
_QUIET_SECONDS = 4.0
"""Every run passes through some states. They are told only if they last this long."""
_PASSING = ("unseen", "creating", "in-line", "stopping", "retrying", "retried", "deleting")
_STUCK = ("image-pull", "container-error", "missing-secret", "pods-refused")
"""What seldom passes by itself."""


@dataclass
class Watcher:
    """Watches one run. It asks often while things change, and then less and less."""

    target: Target
    tell: Callable[[str], None]
    _pause: float = _SHORTEST
    _seen: tuple[object, ...] = ()
    _since: float = field(default_factory=time.monotonic)
    _told: tuple[object, ...] = ()

    def observe(self, check: Callable[[ComponentStatus], object] = bool) -> ComponentStatus:
        """Reads the run's status, and tells why it waits if that is news. Before that, `check` may raise."""
        status = self.target.observe()
        check(status)
        state = status.state
        seen = (state.phase, state.reason, state.reason and state.message, status.position)
        if seen != self._seen:
            self._seen, self._since, self._pause = seen, time.monotonic(), _SHORTEST
        is_brief = state.reason in _PASSING and time.monotonic() - self._since < _QUIET_SECONDS
        if status.has_stopped or is_brief or self._told == seen:
            return status
        if state.phase in ("queued", "preempted"):
            self.tell(described(self.target.observe(with_others=True)))
        elif state.phase != "running" or (state.reason not in _PASSING and (state.reason or self._told)):
            self.tell(described(status))
        if state.reason in _STUCK and status.runs:
            run = f"{status.tenant}/{status.name} --env {self.target.observer().query.selection.env}"
            self.tell(f"It holds its quota while it tries again. To end it: gpuplane cancel {run}")
        self._told = seen
        return status

    def sleep(self) -> None:
        time.sleep(self._pause)
        self._pause = min(_LONGEST, self._pause * 1.15)

    def hurry(self) -> None:
        self._pause = _SHORTEST


def described(status: ComponentStatus) -> str:
    """Returns a line such as "train-x7k2p is queued, number 2: the quota is in use by chat"."""
    state = status.state
    verbs = {"succeeded": "has succeeded", "failed": "has failed", "preempted": "was preempted"}
    head = f"{status.name} {verbs.get(state.phase, f'is {state.phase}')}"
    if state.reason == "deleting":
        return f"{status.name} is being deleted"
    head += f", number {status.position}" if status.position else ""
    is_plain = state.phase in ("queued", "preempted") and state.reason != "not-admitted"
    is_plain = is_plain or bool(state.reason == "error" and status.history.cause)
    reasons = filter(
        None, (state.reason and state.message, state.more, None if is_plain else state.detail, state.help)
    )
    return ": ".join(filter(None, (head, "; ".join(reasons))))
