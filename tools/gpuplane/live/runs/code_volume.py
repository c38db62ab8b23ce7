"""Copies code that is too large for Secrets to one of the tenant's volumes, through a small run that mounts it."""

from collections.abc import Mapping

from gpuplane.cluster.client import Client
from gpuplane.cluster.exec import execute
from gpuplane.live.runs.code import MOST_IN_SECRETS, Archive, amount, too_large
from gpuplane.model.claims import Claim
from gpuplane.model.errors import OutsideError, UsageError
from gpuplane.model.findings import suggestion
from gpuplane.model.submitted import KEPT_DAYS, Code
from gpuplane.model.values import Json

MOUNT = "/gpuplane/volume"
_PIECE = 256 * 1024
# The file gets its name only once it is whole. The arguments after the third are the archives that runs still use.
_STORE = f"""
set -e; file=$1 size=$2 days=$3; shift 3
umask 002; mkdir -p "$(dirname "{MOUNT}/$file")"; cd "{MOUNT}"
cat > "$file.$HOSTNAME"
[ "$(wc -c < "$file.$HOSTNAME")" -eq "$size" ] || {{ rm "$file.$HOSTNAME"; echo "only a part of it arrived"; exit 1; }}
mv -f "$file.$HOSTNAME" "$file"
for used in "$@"; do touch -c "$used" || :; done
find "$(dirname "$file")" -type f -name 'code-*' -mtime "+$days" -exec rm -f {{}} + || :
"""


def choose_volume(volumes: Mapping[str, Claim], wanted: str | None, mounted: object, archive: Archive) -> str:
    """Returns the volume for an archive: one that all nodes can write, and if possible one that the run mounts."""
    shared = sorted(name for name, claim in volumes.items() if "ReadWriteMany" in claim.modes)
    if wanted and wanted not in shared:
        help = suggestion(wanted, shared, "those that all nodes can write are")
        raise UsageError(f"the code cannot go to the volume {wanted}; {help}")
    if not shared:
        problem = f"the code takes {amount(archive.size)} compressed, and more than {amount(MOST_IN_SECRETS)}"
        raise too_large(
            f"{problem} needs a ReadWriteMany volume, which the tenant does not have here", archive.sizes
        )
    return wanted or min(shared, key=lambda name: name not in (mounted if isinstance(mounted, dict) else ()))


def store(client: Client, pod: Json, code: Code, archive: Archive, in_use: set[str]) -> None:
    """Writes the archive through a pod that has the volume, and deletes the old ones that no run uses."""
    paths = sorted(Code(name).path for name in in_use)
    command = ["sh", "-c", _STORE, "sh", code.path, str(archive.size), str(KEPT_DAYS), *paths]
    status, said = execute(client, pod, command, archive.pieces(_PIECE))
    if status:
        raise OutsideError(f"the code could not be written to the claim {code.claim}: {said}")
