"""A quota as sources write it: GPUs with their limits, or cores and memory."""

from dataclasses import dataclass

from gpuplane.importing.results import Destination, Proposal
from gpuplane.model.platform import Hardware, Quota
from gpuplane.model.quantities import UNIT, canonical, is_bytes, readable
from gpuplane.model.values import Json

_KIBIBYTE = 1024 * UNIT


@dataclass(frozen=True)
class Amount:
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
        borrow, lend = (each[resource] // UNIT if each else None for each in (quota.borrow, quota.lend))
        return cls(quota.guarantee[resource] // UNIT, borrow, lend)

    def __add__(self, other: "Amount") -> "Amount":
        if self.gpus is None or other.gpus is None:
            return Amount(cpu=self.cpu + other.cpu, memory=self.memory + other.memory)
        borrow = None if self.borrow is None or other.borrow is None else self.borrow + other.borrow
        lent = sum((each.gpus or 0) if each.lend is None else each.lend for each in (self, other))
        return Amount(self.gpus + other.gpus, borrow, None if self.lend is other.lend is None else lent)

    @property
    def is_empty(self) -> bool:
        return not (self.gpus or self.cpu or self.memory)

    def fields(self, own: str = "gpus") -> Json:
        if self.gpus is None:
            return {"cpu": written("cpu", self.cpu), "memory": written("memory", self.memory)}
        stated = {own: self.gpus, "borrow": self.borrow, "lend": self.lend}
        return {key: value for key, value in stated.items() if value is not None}

    def shortest(self) -> int | Json:
        fields = self.fields()
        return fields["gpus"] if len(fields) == 1 else fields

    def __str__(self) -> str:
        return ", ".join(f"{key}: {value}" for key, value in self.fields().items())


def written(resource: str, amount: int) -> int | str:
    """Sources give every size a unit, so an odd number of bytes is rounded down."""
    if not is_bytes(resource):
        return readable(resource, amount) if amount % UNIT else amount // UNIT
    text = canonical(resource, amount)
    return text if text[-1] in "ikMGTP" else canonical(resource, amount - amount % _KIBIBYTE)


def compare_quota(
    whose: str, name: str, quota: Quota, amount: Amount, to: Destination, out: Proposal
) -> None:
    """Records a clash where the sources already have another quota than the input."""
    if (has := Amount.of(quota, to.platform.hardware[name])).fields() != amount.fields():
        out.clashes.append(f"{whose} {name} in {to.env} is {{{has}}}, and the input has {{{amount}}}")
