"""Finds schedules that the API server or KEDA would refuse, or that would never run."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from zoneinfo import available_timezones

from gpuplane.model import rules
from gpuplane.model.findings import KeyPath, guess
from gpuplane.model.values import Json, dig
from gpuplane.model.violations import Violation

_SHORTHANDS = ("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS_IN = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_FIELDS = (
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day of the month", 1, 31, ()),
    ("month", 1, 12, _MONTHS),
    ("day of the week", 0, 6, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)
_PART = re.compile(r"(?:[*?]|(\w{1,3})(?:-(\w{1,3}))?)(?:/([0-9]{1,4}))?", re.ASCII)
_HELP = 'write minute, hour, day of the month, month and day of the week, such as "30 2 * * mon-fri"'


def schedule_violations(body: Json) -> Iterator[Violation]:
    """Yields the problems in the schedules and time zones of a CronJob or a ScaledObject."""
    if body["kind"] == "CronJob":
        yield from _violations(body, ("spec",), ("schedule",), "timeZone")
    triggers = dig(body, ("spec", "triggers"), ()) if body["kind"] == "ScaledObject" else ()
    for index, trigger in enumerate(triggers):
        if dig(trigger, ("type",)) == "cron":
            path = ("spec", "triggers", index, "metadata")
            yield from _violations(body, path, ("start", "end"), "timezone")


def _violations(body: Json, path: KeyPath, fields: Sequence[str], zone_field: str) -> Iterator[Violation]:
    for field in fields:
        try:
            _check(str(dig(body, (*path, field), "")))
        except ValueError as error:
            yield Violation(rules.INVALID_VALUE, (*path, field), str(error), _HELP)
    if (zone := str(dig(body, (*path, zone_field), "Etc/UTC"))) != "Etc/UTC" and zone not in _zones():
        help = guess(zone, _zones()) or "name one of the tz database, such as Europe/Berlin"
        yield Violation(rules.INVALID_VALUE, (*path, zone_field), f"there is no time zone {zone}", help)


@cache
def _zones() -> set[str]:
    return available_timezones() - {"localtime", "Factory"}


def _check(schedule: str) -> None:
    """Raises ValueError, with the reason, if a cron expression is not valid."""
    if schedule in _SHORTHANDS:
        return
    if "TZ=" in schedule:
        raise ValueError("a schedule's time zone goes in timeZone")
    if len(fields := schedule.split()) != len(_FIELDS):
        raise ValueError(f"a schedule has five fields, not {len(fields)}")
    _, _, days, months, _ = (_values(text, *field) for text, field in zip(fields, _FIELDS, strict=True))
    # A schedule that also names a day of the week runs on either day, so it always runs at some time.
    if fields[4] in ("*", "?") and min(days) > max(_DAYS_IN[month - 1] for month in months):
        raise ValueError("no month of this schedule has such a day, so it would never run")


def _values(text: str, what: str, low: int, high: int, names: tuple[str, ...]) -> set[int]:
    """Returns the numbers that one field of a cron expression stands for."""

    def number(word: str) -> int:
        value = names.index(word) + low if word in names else int(word) if word.isdigit() else -1
        if not low <= value <= high:
            raise ValueError(f"a schedule's {what} is from {low} to {high}, not {word}")
        return value

    values: set[int] = set()
    for part in text.lower().split(","):
        if not (match := _PART.fullmatch(part)):
            raise ValueError(f"a schedule's {what} cannot be {text}")
        first, step = number(match[1]) if match[1] else low, int(match[3] or 1)
        last = number(match[2]) if match[2] else first if match[1] and not match[3] else high
        if first > last or not step:
            raise ValueError(f"a schedule's {what} cannot be {part}: ranges and steps go upwards")
        values.update(range(first, last + 1, step))
    return values
