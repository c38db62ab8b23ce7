"""The layout of the schema files that `schemas pull` writes and the gate reads."""

FOLDER = "platform/schemas"
INDEX = "index.json"
FORMAT = 1
REFERENCE = "#/$defs/"


def qualified(kind: str, group: str) -> str:
    """Returns the name under which a kind's schema is stored, such as `JobSet.jobset.x-k8s.io`."""
    return f"{kind}.{group}"
