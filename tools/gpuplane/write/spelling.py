"""Formats names and times for JSON output."""

import re
from datetime import datetime


def camel_case(name: str) -> str:
    return re.sub("[-_](.)", lambda match: match[1].upper(), name)


def timestamp(time: datetime) -> str:
    """Formats a time, which must be in UTC."""
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"
