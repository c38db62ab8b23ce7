"""How names and times are written in data for programs."""

import re
from datetime import datetime


def camel_case(name: str) -> str:
    return re.sub("[-_](.)", lambda match: match[1].upper(), name)


def timestamp(time: datetime) -> str:
    """Of a time in UTC."""
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"
