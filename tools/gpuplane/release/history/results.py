"""What `history` finds. The site shows it too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class SourceStatus:
    """The commit that an environment runs for the platform or for one tenant, and the commit that waits."""

    name: str
    """The tenant's name, or empty for the platform."""
    commit: str | None
    subject: str
    waiting: str | None
    """The commit that the next `publish` or `promote` would release."""
    waiting_subject: str
    refused: str | None
    paused: bool
    runs: Sequence[str]
    others: Mapping[str, str]
    """The components, or the platform's files, that come from another commit, each with that commit."""


@dataclass(frozen=True)
class PastRelease:
    """A commit of the environment's branch that changed `release.yaml`."""

    commit: str
    time: datetime
    author: str
    title: str


@dataclass(frozen=True)
class History:
    """The state and the latest releases of one environment."""

    env: str
    promotes_from: str | None
    paused: bool = False
    sources: Sequence[SourceStatus] = ()
    """The platform, and then each tenant."""
    releases: Sequence[PastRelease] = ()
    proposals: Sequence[str] = ()
    """The branches that wait to be merged."""
