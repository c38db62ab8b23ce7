"""Keeps a run's code in Secrets, whose number and size are limited already. Runs with the same code share them."""

import base64
import math
from collections.abc import Sequence
from secrets import token_hex

from gpuplane.cluster.client import Client, ref
from gpuplane.live.objects import owners
from gpuplane.live.runs.code import Archive
from gpuplane.model import labels
from gpuplane.model.objects import is_being_deleted
from gpuplane.model.submitted import Code
from gpuplane.model.values import Json

_DIGEST = "gpuplane.dev/code-digest"
_PIECE = 80 * 1024
_MOST_OWNERS = 40
"""A piece in base64 and this many owners fit in the size that a member's Secret may have."""


def new_code(archive: Archive) -> Code:
    """Returns names that no Secret has yet."""
    return _code(f"code-{token_hex(6)}", archive)


def _code(name: str, archive: Archive) -> Code:
    return Code(name, [f"{name}-{index:02}" for index in range(math.ceil(archive.size / _PIECE))])


def stored_code(client: Client, namespace: str, archive: Archive) -> Code | None:
    """Returns a whole copy of the archive that another run has stored, if there is one with room for an owner."""
    found = client.list("v1", "Secret", namespace, labels={_DIGEST: archive.digest}, metadata_only=True)
    usable = {
        body["metadata"]["name"]: labels.of(body, labels.CODE)
        for body in found
        if 0 < len(owners(body)) < _MOST_OWNERS and not is_being_deleted(body)
    }
    copies = (_code(name, archive) for name in sorted(set(usable.values())))
    return next((code for code in copies if usable.keys() >= set(code.secrets)), None)


def secrets_of(code: Code, archive: Archive, namespace: str) -> Sequence[Json]:
    """Returns the Secrets. In the order of their keys, their data is the archive."""
    found = []
    for index, (name, piece) in enumerate(zip(code.secrets, archive.pieces(_PIECE), strict=True)):
        body = ref("v1", "Secret", name, namespace)
        body["metadata"]["labels"] = {
            labels.SUBMITTED: "true",
            labels.CODE: code.name,
            _DIGEST: archive.digest,
        }
        found.append(body | {"immutable": True, "data": {f"{index:02}": base64.b64encode(piece).decode()}})
    return found
