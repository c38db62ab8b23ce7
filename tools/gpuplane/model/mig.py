"""Lists the MIG profiles of each GPU model, and computes which of them fit on one GPU together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Profile(NamedTuple):
    compute: int
    width: int
    """The number of adjacent memory slices that an instance takes."""
    starts: Sequence[int]
    """The memory slices at which an instance may begin."""


_SEVEN_PARTS = (
    Profile(1, 1, range(7)),
    Profile(1, 2, (0, 2, 4, 6)),
    Profile(2, 2, (0, 2, 4)),
    Profile(3, 4, (0, 4)),
    Profile(4, 4, (0,)),
    Profile(7, 8, (0,)),
)
_FOUR_PARTS = (Profile(1, 1, range(4)), Profile(2, 2, (0, 2)), Profile(4, 4, (0,)))


def _named(profiles: Sequence[Profile], *gigabytes: int) -> dict[str, Profile]:
    sizes = zip(profiles, gigabytes, strict=True)
    return {f"{profile.compute}g.{size}gb": profile for profile, size in sizes}


MODELS = {
    "a30": _named(_FOUR_PARTS, 6, 12, 24),
    "a100-40gb": _named(_SEVEN_PARTS, 5, 10, 10, 20, 20, 40),
    "a100-80gb": _named(_SEVEN_PARTS, 10, 20, 20, 40, 40, 80),
    "h100-80gb": _named(_SEVEN_PARTS, 10, 20, 20, 40, 40, 80),
    "h100-nvl": _named(_SEVEN_PARTS, 12, 24, 24, 47, 47, 94),
    "h200": _named(_SEVEN_PARTS, 18, 35, 35, 71, 71, 141),
    "b200": _named(_SEVEN_PARTS, 23, 45, 45, 90, 90, 180),
}


def memory_of(profile: str) -> str:
    """Returns a profile's memory as a quantity, such as 10Gi for 1g.10gb."""
    return f"{profile.partition('.')[2].removesuffix('gb')}Gi"


def fits(model: str, layout: Mapping[str, int]) -> bool:
    """Returns whether one GPU can be cut into the given number of instances of each profile."""
    profiles = MODELS[model]
    wanted = [profiles[name] for name, count in layout.items() for _ in range(count)]
    whole = max(profile.compute for profile in profiles.values())
    widest_first = sorted(wanted, key=lambda profile: -profile.width)
    return sum(profile.compute for profile in wanted) <= whole and _placeable(widest_first, 0)


def _placeable(wanted: Sequence[Profile], taken: int) -> bool:
    if not wanted:
        return True
    places = ((2 ** wanted[0].width - 1) << start for start in wanted[0].starts)
    return any(not place & taken and _placeable(wanted[1:], taken | place) for place in places)
