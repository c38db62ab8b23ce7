"""`schemas pull` stores the schemas of the custom kinds that the clusters really have."""

from dataclasses import dataclass
from pathlib import Path

from gpuplane.cluster.client import in_parallel, ref
from gpuplane.cluster.connections import Connection, Selection, connect
from gpuplane.gate.schemas.built_in import is_built_in
from gpuplane.live.objects import true_condition
from gpuplane.live.schemas.files import schema_files
from gpuplane.load.folder import FolderTree
from gpuplane.model.catalogue import KINDS_FILE, Catalogue
from gpuplane.model.errors import RefusalError
from gpuplane.model.findings import has_errors
from gpuplane.model.platform_kinds import tracked_kinds
from gpuplane.model.schemas import FOLDER, qualified
from gpuplane.model.tree import walk
from gpuplane.model.values import Json
from gpuplane.pipeline.sources import read_sources
from gpuplane.write.folder import write_environments


@dataclass(frozen=True)
class Pulled:
    """What was stored for one cluster."""

    cluster: str
    context: str
    folder: str
    kinds: list[str]
    absent: list[str]
    changed: list[str]
    """The files in the folder that are new, different or gone."""


def pull(root: Path, selection: Selection) -> list[Pulled]:
    """Reads the selected clusters' CRDs and writes their files. Nothing is written until every cluster has answered."""
    sources = read_sources(tree := FolderTree(root))
    if KINDS_FILE in sources.catalogue.broken:
        raise RefusalError(
            f"{KINDS_FILE} has errors, so the kinds to pull are not known. Run gpuplane check."
        )
    if tree.entries("platform").get("schemas", "folder") != "folder":
        raise RefusalError(f"{FOLDER} is not a folder. Move it.")
    files: dict[str, dict[str, bytes]] = {}
    results = []
    for connection in connect(sources.platform, selection):
        name, definitions = connection.cluster.name, _definitions(connection, sources.catalogue)
        files[name], folder = schema_files(definitions), f"{FOLDER}/{name}"
        before = {
            path.removeprefix(f"{folder}/"): tree.read(path)
            for path, kind in walk(tree, folder)
            if kind == "file" and path.endswith(".json")
        }
        kinds = [kind for kind in definitions if f"{kind}.json" in files[name]]
        absent = [kind for kind in definitions if kind not in kinds]
        changed = sorted({file for file, _ in before.items() ^ files[name].items()})
        results.append(Pulled(name, connection.context, folder, kinds, absent, changed))
    # With errors, a cluster that seems gone may only have failed to load.
    if not has_errors(sources.findings):
        folders = (name for name, kind in tree.entries(FOLDER).items() if kind == "folder" and name[0] != ".")
        files |= {name: {} for name in folders if name not in sources.platform.clusters}
    write_environments(root / FOLDER, files, remove_others=False)
    return results


def _definitions(connection: Connection, catalogue: Catalogue) -> dict[str, Json | None]:
    """Returns the CRD of each custom kind that can be rendered, or None where the cluster has none."""
    names = {
        qualified(kind, group): f"{plural}.{group}"
        for (kind, group), plural in tracked_kinds(catalogue).items()
        if not is_built_in(group, connection.cluster.kubernetes)
    }

    def established(kind: str) -> Json | None:
        address = ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", names[kind])
        found = connection.client.find(address)
        return found if found and true_condition(found, "Established") else None

    # Every cluster serves this, so a server that answers "not found" to everything is not taken for an empty one.
    connection.client.read("/apis/apiextensions.k8s.io/v1", "discover CustomResourceDefinitions")
    return dict(zip(names, in_parallel(established, names), strict=True))
