"""`run --save` writes a run as a Component, for a pull request."""

import os
from datetime import date
from pathlib import Path

from gpuplane.authoring.drafts import DraftResult, edit_sources
from gpuplane.authoring.edit import refuse_existing
from gpuplane.authoring.editors import schema_line
from gpuplane.authoring.source_edit import set_value
from gpuplane.live.runs.draft import Text
from gpuplane.load.folder import FolderTree
from gpuplane.model.components import Component
from gpuplane.model.errors import RefusalError
from gpuplane.model.tree import TENANT_FILE
from gpuplane.workspace.lookup import require_tenant


def save(root: Path, text: Text, component: Component, today: date) -> DraftResult:
    """Writes the Component into its tenant's folder of a clone, if the gate passes it there.

    Without a clone it goes into the current folder, unchecked.
    """
    if not FolderTree(root).entries("platform"):
        # GPUPLANE_REPO may still name the URL for someone who has cloned it to open a pull request.
        here, own = Path.cwd(), f"tenants/{component.tenant}/{TENANT_FILE}"
        root = next((folder for folder in (here, *here.parents) if (folder / own).is_file()), root)
    name, tree = f"{component.name}.yaml", FolderTree(root)
    in_clone = bool(tree.entries("platform"))
    folder, path = (root, f"tenants/{component.tenant}/{name}") if in_clone else (Path(), name)
    if name == TENANT_FILE or os.path.lexists(folder / path):
        raise RefusalError(f"{path} already exists. Give the Component another name, with --name.")
    if not in_clone:
        content = set_value(text.content, 0, ("metadata", "project"), component.tenant)
        with Path(path).open("xb") as file:
            file.write(content)
        return DraftResult({path: content}, True, [])
    require_tenant(tree, component.tenant)

    def draft() -> dict[str, bytes]:
        refuse_existing(root, path)
        return {path: schema_line(root, path) + text.content}

    return edit_sources(root, draft, today, force=False)
