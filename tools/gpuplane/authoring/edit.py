"""Drafts the edits of `new` and `set`. Each function returns the new content of files, and writes nothing."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gpuplane.authoring.assignments import read_assignment
from gpuplane.authoring.drafts import with_owners
from gpuplane.authoring.editors import schema_line
from gpuplane.authoring.source_edit import EditError, nested, set_value, set_whole
from gpuplane.engines.cue_outline import Outline
from gpuplane.load.documents import Document, Reader
from gpuplane.load.folder import FolderTree
from gpuplane.load.shapes import API_VERSION
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import KeyPath, listing
from gpuplane.model.tree import TENANT_FILE, SourceTree
from gpuplane.model.values import Json, dig, dotted, overlay
from gpuplane.pipeline.sources import read_sources
from gpuplane.workspace.lookup import documents_named, envs_of, require_tenant

Edits = Sequence[tuple[KeyPath, Any]]


def new_tenant(root: Path, name: str, given: Json, assignments: Sequence[str]) -> dict[str, bytes]:
    """Drafts a Tenant.

    By default the platform team owns it, and it gets one GPU in the environment where changes arrive first.
    """
    platform, path = read_sources(FolderTree(root)).platform, f"tenants/{name}/{TENANT_FILE}"
    refuse_existing(root, path)
    first = [env for env in platform.environments.values() if not env.promotes_from]
    offered = [
        (env.name, hardware) for env in first for cluster in env.clusters for hardware in cluster.nodes
    ]
    with_gpus = [(env, hardware) for env, hardware in offered if platform.hardware[hardware].gpus]
    defaults: Json = {
        "owners": list(platform.settings.owners) if platform.settings else [],
        "groups": [name],
        "costCenter": name,
        "quota": {env: {hardware: 1} for env, hardware in with_gpus[:1]},
    }
    edits = list(map(read_assignment, assignments))
    if any(field == "quota" for (field, *_), _ in edits):
        del defaults["quota"]
    spec = defaults | {field: value for field, value in given.items() if value}
    return with_owners(root, {path: schema_line(root, path) + _document("Tenant", name, spec, edits)})


def new_component(
    root: Path, tenant: str, name: str, given: Json, assignments: Sequence[str]
) -> dict[str, bytes]:
    """Drafts a Component. By default it is in the tenant's first environment, with one GPU if its type has GPUs."""
    sources, path = read_sources(FolderTree(root)), f"tenants/{tenant}/{name}.yaml"
    require_tenant(sources.tree, tenant)
    if f"{name}.yaml" == TENANT_FILE:
        raise UsageError(f"{path} is the Tenant's own file. Choose another name.")
    refuse_existing(root, path)
    known, platform = sources.platform.tenants.get(tenant), sources.platform
    earliest = platform.earliest_first(known.quota if known else ())[:1]
    envs = given["env"] or earliest or sources.environments()[:1]
    spec = given | {"env": envs[0] if len(envs) == 1 else envs}
    edits = list(map(read_assignment, assignments))
    kind = sources.catalogue.types.get(str(dict(edits).get(("type",), spec["type"])))
    if spec["gpus"] is None and kind and "gpus" in Outline(sources.catalogue.files, kind.folder).names_at(()):
        spec["gpus"] = 1
    spec = {field: value for field, value in spec.items() if value is not None}
    return {path: schema_line(root, path) + component_document(name, spec, edits)}


def set_in_tenant(root: Path, tenant: str, assignments: Sequence[str]) -> dict[str, bytes]:
    """Drafts changes to a Tenant, with the CODEOWNERS that goes with them."""
    tree, path = FolderTree(root), f"tenants/{tenant}/{TENANT_FILE}"
    require_tenant(tree, tenant)
    index = next((document.origin.document for document in Reader(tree).documents(path, ("Tenant",))), 0)
    edits = list(map(read_assignment, assignments))
    return with_owners(root, {path: _edited(path, tree.read(path), index, edits)})


def set_in_component(
    root: Path, tenant: str, name: str, assignments: Sequence[str], *, env: str | None, tag: str | None
) -> dict[str, bytes]:
    """Drafts changes to a Component. With `env`, only that environment changes. Without it, all do."""
    tree = FolderTree(root)
    document = _find(tree, tenant, name, env)
    per_env: Json = dig(document.spec, ("perEnv",), {})
    edits = list(map(read_assignment, assignments))
    if tag:
        overrides = (dig(per_env, (env_name, "image")) for env_name in per_env if env in (None, env_name))
        image = next(filter(None, (dict(edits).get(("image",)), *overrides)), document.spec.get("image"))
        if not isinstance(image, str):
            raise RefusalError(f"{name} has no image to give a tag. Set image=IMAGE:TAG instead.")
        edits.append((("image",), _retagged(image, tag)))
    placed: list[tuple[KeyPath, Any]] = []
    for path, value in edits:
        overriding = [env_name for env_name in per_env if _overrides(per_env[env_name], path)]
        if env is None and overriding:
            raise RefusalError(
                f"{listing(overriding)} has its own {path[0]} under perEnv. Say where to set it, with --env."
            )
        if env is None or (envs_of(document) == [env] and not overriding):
            placed.append((path, value))
            continue
        changes = per_env.get(env, {})
        _refuse_part_of_scalar(overlay(document.spec, changes), path)
        # Lists do not merge, so the environment first gets its own copy.
        listed = next((path[:index] for index, step in enumerate(path) if isinstance(step, int)), None)
        if listed and not _overrides(changes, listed) and (copy := dig(document.spec, listed)) is not None:
            placed.append((("perEnv", env, *listed), copy))
            per_env = overlay(per_env, {env: nested(listed, copy)})
        placed.append((("perEnv", env, *path), value))
        if listed is None:
            per_env = overlay(per_env, {env: nested(path, value)})
    file = document.origin.file
    return {file: _edited(file, tree.read(file), document.origin.document, placed)}


def _overrides(changes: Any, path: KeyPath) -> bool:
    """Returns whether one environment's entry under perEnv sets the value at this path, or replaces its parent."""
    for step in path:
        if not isinstance(changes, dict):
            return True
        if step not in changes:
            return False
        changes = changes[step]
    return True


def _refuse_part_of_scalar(spec: Json, path: KeyPath) -> None:
    """Refuses a path that leads into a scalar. Under perEnv, the new value would silently replace the scalar."""
    for depth, step in enumerate(path[1:], 1):
        if not isinstance(dig(spec, path[:depth]), dict | list | None):
            raise RefusalError(set_whole(dotted(path[:depth]), step))


def _retagged(image: str, tag: str) -> str:
    """Returns the image with a new tag or digest. An old digest is removed, because it would win over the tag."""
    folder, slash, last = image.partition("@")[0].rpartition("/")
    return f"{folder}{slash}{last.partition(':')[0]}{'@' if tag.startswith('sha256:') else ':'}{tag}"


def _find(tree: SourceTree, tenant: str, name: str, env: str | None) -> Document:
    named = documents_named(tree, tenant, name)
    if not all(document.valid for document in named):
        file = named[0].origin.file
        raise RefusalError(f"{file} has errors, so it cannot be edited. Run gpuplane check.")
    found = [document for document in named if env in (None, *envs_of(document))]
    if len(found) != 1:
        where = listing(declared for document in named for declared in envs_of(document))
        raise UsageError(f"{name} is declared for {where}. Name one of them with --env.")
    return found[0]


def refuse_existing(root: Path, path: str) -> None:
    if (root / path).exists() or (root / path).is_symlink():
        raise RefusalError(f"{path} already exists. To change it, use gpuplane set.")


def component_document(name: str, spec: Json, edits: Edits) -> bytes:
    """Returns the text of a Component whose spec has these edits."""
    return _document("Component", name, spec, edits)


def _document(kind: str, name: str, spec: Json, edits: Edits) -> bytes:
    head = set_value(f"apiVersion: {API_VERSION}\nkind: {kind}\n".encode(), 0, ("metadata", "name"), name)
    fields = [((key,), value) for key, value in spec.items()]
    return _edited(name, head, 0, [*fields, *edits])


def _edited(file: str, content: bytes, document: int, edits: Edits) -> bytes:
    try:
        for path, value in edits:
            content = set_value(content, document, ("spec", *path), value)
    except EditError as error:
        raise RefusalError(f"{file}: {error}") from None
    return content
