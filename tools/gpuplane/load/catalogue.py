"""Reads the folders of component types and traits, and `components/kinds.yaml`."""

from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from gpuplane.load.conflicts import merge_conflict
from gpuplane.load.documents import Reader
from gpuplane.model import rules
from gpuplane.model.catalogue import (
    KINDS_FILE,
    Catalogue,
    ComponentType,
    FieldPath,
    Kind,
    PodPaths,
    ScalePaths,
    Sign,
    Trait,
)
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.tree import SourceTree, walk
from gpuplane.model.values import Json

_CODE_ENDINGS = (".cue", ".jsonnet", ".libsonnet", ".py", ".sh")


def load_catalogue(tree: SourceTree) -> tuple[Catalogue, list[Finding]]:
    """Returns the catalogue and its findings. A type or trait with findings is left out, and listed as broken."""
    reader = Reader(tree)
    found = [
        entry for top in ("components", "traits") for entry in walk(tree, top) if "/examples/" not in entry[0]
    ]
    files = {path: tree.read(path) for path, kind in found if kind == "file"}
    broken: set[str] = set()
    # A contract would be checked without a linked .cue file, and a linked type would seem not to exist.
    for path, kind in found:
        if kind == "link" and not path.endswith((".md", "/examples")):
            before = len(reader.findings)
            reader.is_source(path, kind)
            broken.update(["/".join(path.split("/")[:2])] if len(reader.findings) > before else ())
    # The Reader checks the YAML files. In a script or a long text of any other file, markers can be valid.
    for path, content in files.items():
        if path.endswith(_CODE_ENDINGS) and (conflict := merge_conflict(path, content)):
            reader.findings.append(replace(conflict, rule=rules.CATALOGUE))
            # Any type or trait may import a file of a shared folder.
            users = files if path.split("/")[1].startswith("_") else [path]
            broken.update("/".join(user.split("/")[:2]) for user in users if user.count("/") > 1)

    def require(path: str, owner: str) -> bool:
        if path not in files:
            reader.report(rules.CATALOGUE, f"{path} is missing", Origin(path))
            broken.add(owner)
        return path in files

    def read(path: str, shape: str, owner: str) -> Any:
        before, value = len(reader.findings), None
        if require(path, owner) and ((values := reader.values(path)) or len(reader.findings) == before):
            value, _ = reader.validate(values[0] if values else None, shape, Origin(path))
        if len(reader.findings) > before:
            broken.add(owner)
            return None
        return value

    def definitions(parent: str, shape: str, program: str) -> Iterator[tuple[str, Json]]:
        nested = (path for path in files if path.startswith(f"{parent}/") and path.count("/") > 1)
        for name in sorted({path.split("/")[1] for path in nested}):
            if name.startswith(("_", ".")):
                continue
            folder = f"{parent}/{name}"
            definition = read(f"{folder}/definition.yaml", shape, folder)
            require(f"{folder}/schema.cue", folder)
            require(f"{folder}/{program}", folder)
            if folder not in broken:
                yield name, definition

    type_definitions = definitions("components", "typeDefinition", "template.jsonnet")
    types = {name: _type(name, definition) for name, definition in type_definitions}
    trait_definitions = definitions("traits", "traitDefinition", "patch.jsonnet")
    traits = {name: _trait(name, definition) for name, definition in trait_definitions}
    entries = read(KINDS_FILE, "kinds", KINDS_FILE) or ()
    kinds = {(entry["apiVersion"], entry["kind"]): _kind(entry) for entry in entries}
    return Catalogue(types, _in_order(traits, reader), kinds, files, frozenset(broken)), reader.findings


def _common_fields(folder: str, name: str, definition: Json) -> Json:
    return {
        "name": name,
        "folder": f"{folder}/{name}",
        "description": definition["description"],
        "addons": definition.get("addons", []),
        "deprecated": definition.get("deprecated"),
        "deprecated_parameters": definition.get("deprecatedParameters", {}),
        # A type or trait that lifts a restriction needs a grant, unless its definition says otherwise.
        "needs_grant": definition.get("grant", "permits" in definition),
        "permits": definition.get("permits", {}),
        "scheduling": definition.get("scheduling", []),
    }


def _type(name: str, definition: Json) -> ComponentType:
    return ComponentType(
        **_common_fields("components", name, definition),
        lifecycle=definition["lifecycle"],
        priority=definition.get("priority"),
        spans_nodes=definition.get("spansNodes", False),
        batch=definition.get("batch", False),
        other_lifecycles=definition.get("otherLifecycles", []),
        outranks_runs=definition["lifecycle"] == "service" and not definition.get("batch"),
        reach=definition.get("reach", []),
    )


def _trait(name: str, definition: Json) -> Trait:
    return Trait(
        **_common_fields("traits", name, definition),
        applies_to=definition["appliesTo"],
        conflicts_with=definition.get("conflictsWith", []),
        after=definition.get("after", []),
        only_schedules=definition.get("onlySchedules", False),
        folder_parameter=definition.get("folderParameter"),
    )


def _in_order(traits: dict[str, Trait], reader: Reader) -> dict[str, Trait]:
    """Sorts traits by `after`. It may name a trait that does not exist, so that a platform can delete traits."""
    graph = {name: [other for other in trait.after if other in traits] for name, trait in traits.items()}
    try:
        return {name: traits[name] for name in TopologicalSorter(graph).static_order()}
    except CycleError as error:
        cycle = error.args[1]
        origin = Origin(f"traits/{cycle[0]}/definition.yaml").at("after")
        message = f"traits come after each other in a circle: {', '.join(cycle)}"
        reader.report(rules.CATALOGUE, message, origin)
        return traits


def _path(text: str) -> FieldPath:
    return tuple(text.split("."))


def _optional_path(entry: Json, field: str) -> FieldPath | None:
    return _path(entry[field]) if field in entry else None


def _paths(entry: Json, field: str) -> list[FieldPath]:
    return [_path(text) for text in entry.get(field, ())]


def _sign(entry: Json, state: str) -> Sign | None:
    if (sign := entry.get("health", {}).get(state)) is None:
        return None
    return Sign(sign.get("condition"), _optional_path(sign, "field") or (), sign.get("values", ()))


def _kind(entry: Json) -> Kind:
    scales, source = entry.get("scales"), entry.get("podsFrom")
    return Kind(
        api_version=entry["apiVersion"],
        kind=entry["kind"],
        resource=entry["resource"],
        name_limit=entry.get("nameLimit", 253),
        pods=[
            PodPaths(
                template=_path(pods["template"]),
                each=_optional_path(pods, "each"),
                count=_paths(pods, "count"),
                at_most=_optional_path(pods, "atMost"),
                less_one_for=_optional_path(pods, "lessOneFor"),
                inline=pods.get("inline", False),
            )
            for pods in entry.get("pods", ())
        ],
        addon=entry.get("addon"),
        integration=entry.get("integration"),
        queued=_optional_path(entry, "queued") or (),
        suspend=_optional_path(entry, "suspend"),
        ttl=_optional_path(entry, "ttl"),
        part_of_runs=entry.get("partOfRuns", False),
        pods_from=(source["kind"], _path(source["reference"])) if source else None,
        required=_paths(entry, "required"),
        forbidden=_paths(entry, "forbidden"),
        replicas=_optional_path(entry, "replicas"),
        rollout=_optional_path(entry, "rollout"),
        scales=ScalePaths(**{field: _path(text) for field, text in scales.items()}) if scales else None,
        immutable=_paths(entry, "immutable"),
        immutable_in_pods=_paths(entry, "immutableInPods"),
        grows_only=_paths(entry, "growsOnly"),
        failed=_sign(entry, "failed"),
        ready=_sign(entry, "ready"),
    )


def read_examples(tree: SourceTree, folder: str) -> dict[str, str]:
    """Returns the text of a type's or trait's examples, by name. Examples of a refusal are left out."""
    return {
        name.removesuffix(".yaml"): tree.read(f"{folder}/examples/{name}").decode("utf-8", "replace")
        for name, kind in sorted(tree.entries(f"{folder}/examples").items())
        if kind == "file" and name.endswith(".yaml")
        if not (name.startswith("refused-") or name.endswith(".expected.yaml"))
    }
