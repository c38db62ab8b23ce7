"""The names and limits of work that is submitted without a pull request, which the guard and `run` both use."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpuplane.model import labels
from gpuplane.model.platform import Environment
from gpuplane.model.values import Json

NAME_PREFIX = "run."
"""Starts the label gpuplane.dev/name. No component's name has a dot, so no published object selects such pods."""
PLAIN_PREFIX = "plain."
"""Starts the type of what another tool sent, such as plain.job."""
KEPT_DAYS = 7
"""For how long a run stays in the cluster after it has ended."""
KEPT_SECONDS = KEPT_DAYS * 24 * 3600
MOST_OBJECTS = 1000
"""Of each kind that can be submitted, in one namespace. Published ones count too, and may take half."""
MOST_RUN_KIB = 128
MOST_PART_KIB = 32
"""The size of an object that has no pods, such as a run's Service."""
MOST_FILE_BYTES = 900_000
"""How much of its 1 MiB one of the guard's ConfigMaps holds."""
GUARD_PREFIX = "gpuplane-guard-"
CERTIFICATE_ADDON = "cert-manager"


@dataclass(frozen=True)
class Code:
    """Where the archive of a run's code is kept: in Secrets, or else on a claim."""

    name: str
    secrets: Sequence[str] = ()
    claim: str | None = None

    @property
    def path(self) -> str:
        """Returns the archive's path within the claim."""
        return f".gpuplane-code/{self.name}.tgz"


@dataclass(frozen=True)
class Submission:
    """What a Component has when it is submitted, and not published."""

    name: str
    source: str
    """The text of the Component."""
    code: Code | None = None


def is_submitted(body: Json) -> bool:
    return labels.of(body, labels.SUBMITTED) == "true"


def guard_namespace(env: str) -> str:
    return f"{GUARD_PREFIX}{env}"


def submitter_role(env: Environment) -> str:
    """Returns the name of the ClusterRole that `submit` binds."""
    return env.scoped("gpuplane-submitter")
