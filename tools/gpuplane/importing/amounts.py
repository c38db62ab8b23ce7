"""Represents a quota as sources write it: GPUs with their limits, or cores and memory."""

from dataclasses import dataclass

from gpuplane.importing.results import Destination, Proposal
from gpuplane.model.platform import Hardware, Quota
from gpuplane.model.quantities import UNIT, canonical, is_bytes, readable
from gpuplane.model.values import Json

_KIBIBYTE = 1024 * UNIT


@dataclass(frozen=True)
class Amount:
    """A quota of one hardware. GPUs are whole numbers, and cpu and memory are in thousandths."""

    gpus: int | None = None
    """None on hardware without GPUs."""
    borrow: int | None = None
    lend: int | None = None
    cpu: int = 0
    memory: int = 0

    @classmethod
    def of(cls, quota: Quota, hardware: Hardware) -> "Amount":
        if not (resource := hardware.resource):
            return cls(cpu=quota.guarantee["cpu"], memory=quota.guarantee["memory"])
        borrow, lend = (limit[resource] // UNIT if limit else None for limit in (quota.borrow, quota.lend))
        return cls(quota.guarantee[resource] // UNIT, borrow, lend)

    def __add__(self, other: "Amount") -> "Amount":
        if self.gpus is None or other.gpus is None:
            return Amount(cpu=self.cpu + other.cpu, memory=self.memory + other.memory)
        borrow = None if self.borrow is None or other.borrow is None else self.borrow + other.borrow
        lent = sum((part.gpus or 0) if part.lend is None else part.lend for part in (self, other))
        return Amount(self.gpus + other.gpus, borrow, None if self.lend is other.lend is None else lent)

    @property
    def is_empty(self) -> bool:
        return not (self.gpus or self.cpu or self.memory)

    def fields(self, own: str = "gpus") -> Json:
        """Returns the quota as a map for a source. `own` is the key for its GPUs."""
        if self.gpus is None:
            return {"cpu": written("cpu", self.cpu), "memory": written("memory", self.memory)}
        given = {own: self.gpus, "borrow": self.borrow, "lend": self.lend}
        return {key: value for key, value in given.items() if value is not None}

    def shortest(self) -> int | Json:
        """Returns the quota as a plain number of GPUs if it has no limits, and otherwise as a map."""
        fields = self.fields()
        return fields["gpus"] if len(fields) == 1 else fields

    def __str__(self) -> str:
        return ", ".join(f"{key}: {value}" for key, value in self.fields().items())


def written(resource: str, amount: int) -> int | str:
    """Formats an amount for a source. A size needs a unit there, so one without is rounded down to whole Ki."""
    if not is_bytes(resource):
        return readable(resource, amount) if amount % UNIT else amount // UNIT
    text = canonical(resource, amount)
    return text if text[-1] in "ikMGTP" else canonical(resource, amount - amount % _KIBIBYTE)


def compare_quota(
    whose: str, name: str, quota: Quota, amount: Amount, to: Destination, out: Proposal
) -> None:
    """Records a clash if the quota in the sources differs from the one in the input."""
    if (has := Amount.of(quota, to.platform.hardware[name])).fields() != amount.fields():
        out.clashes.append(f"{whose} {name} in {to.env} is {{{has}}}, and the input has {{{amount}}}")
