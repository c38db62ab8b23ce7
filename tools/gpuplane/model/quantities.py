"""Parses and formats Kubernetes quantities. Amounts are whole thousandths, so that sums are exact.

The syntax is that of k8s.io/apimachinery/pkg/api/resource/quantity.go.
"""

import math
import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import lru_cache

Resources = dict[str, int]
"""Resource name to amount, in thousandths."""

UNIT = 1000
MEBIBYTE = 2**20 * UNIT
DISK = "ephemeral-storage"

_DECIMAL = {"E": 10**18, "P": 10**15, "T": 10**12, "G": 10**9, "M": 10**6, "k": 10**3, "": 1}
_BINARY = {"Ei": 2**60, "Pi": 2**50, "Ti": 2**40, "Gi": 2**30, "Mi": 2**20, "Ki": 2**10}
_SUFFIXES: dict[str, int | Fraction] = {**_DECIMAL, **_BINARY, "m": Fraction(1, 1000)}
_QUANTITY = re.compile(r"((?:[0-9]{1,24}(?:\.[0-9]{0,24})?|\.[0-9]{1,24})(?:[eE][-+]?[0-9]{1,2}$)?)(\w{0,2})")
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


@lru_cache(maxsize=4096)
def parse(quantity: str | int | float) -> int:
    """Returns a quantity in thousandths. Raises ValueError if it is negative, or the API server would refuse it."""
    match = _QUANTITY.fullmatch(str(quantity))
    if not match or match[2] not in _SUFFIXES:
        raise ValueError(f"{quantity} is not a quantity, such as 4, 500m or 64Gi")
    amount = Fraction(match[1]) * _SUFFIXES[match[2]]
    # The API server warns of a fraction of a byte, as in 1.2Gi. Rounding down keeps parts within their sum.
    return math.floor(amount) * UNIT if match[2] in _BINARY else math.ceil(amount * UNIT)


def is_bytes(resource: str) -> bool:
    return resource.endswith(("memory", "storage")) or resource.startswith("hugepages-")


def grain(resource: str) -> int:
    """Returns the smallest amount of a resource that a pod is given."""
    return MEBIBYTE if is_bytes(resource) else 1 if resource == "cpu" else UNIT


@lru_cache(maxsize=4096)
def canonical(resource: str, amount: int) -> str:
    """Formats an amount as the API server would return it, so that Argo CD sees no difference."""
    if amount % UNIT:
        return f"{amount}m"
    whole = amount // UNIT
    suffixes = {**_BINARY, **_DECIMAL} if is_bytes(resource) else _DECIMAL
    exact = (f"{whole // size}{suffix}" for suffix, size in suffixes.items() if whole % size == 0)
    return min(exact, key=lambda text: len(text.rstrip("i"))) if whole else "0"


def spelled(resources: Mapping[str, int]) -> dict[str, str]:
    """Formats each amount as a canonical quantity."""
    return {name: canonical(name, amount) for name, amount in resources.items()}


def readable(resource: str, amount: int) -> str:
    """Formats an amount for a message. Bytes are rounded only where the exact number is too long to read."""
    if not is_bytes(resource):
        return f"{amount / UNIT:.3f}".rstrip("0").rstrip(".")
    exact = canonical(resource, amount)
    return exact if len(exact) <= 7 else f"{amount / MEBIBYTE / 1024:.2f}Gi"


def seconds(text: str) -> int:
    """Returns the seconds in a duration that a schema has checked, such as 90s or 1h30m."""
    return sum(int(number) * _SECONDS[unit] for number, unit in re.findall(r"([0-9]+)([dhms])", text))


def duration(amount: int) -> str:
    """Formats a number of seconds as the sources write it, such as 1h30m."""
    text = ""
    for unit, size in _SECONDS.items():
        count, amount = divmod(amount, size)
        text += f"{count}{unit}" if count else ""
    return text or "0s"


def total(parts: Iterable[Mapping[str, int]]) -> Resources:
    result: Resources = {}
    for part in parts:
        for name, amount in part.items():
            result[name] = result.get(name, 0) + amount
    return result


def times(resources: Mapping[str, int], count: int) -> Resources:
    return {name: amount * count for name, amount in resources.items()}


def less(resources: Mapping[str, int], taken: Mapping[str, int]) -> Resources:
    """Subtracts `taken` from each resource. A result may be negative."""
    return {name: amount - taken.get(name, 0) for name, amount in resources.items()}


def shortfall(wanted: Mapping[str, int], available: Mapping[str, int]) -> str | None:
    """Returns the first resource of which more is wanted than is available, if any."""
    return next((name for name, amount in wanted.items() if amount > max(0, available.get(name, 0))), None)
