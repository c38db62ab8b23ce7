"""Reads one tenant's Components, once for each environment that they run in."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from gpuplane.load.documents import Document, Reader, declared_in, named_entries
from gpuplane.load.shapes import API_VERSION
from gpuplane.model import rules
from gpuplane.model.components import Component
from gpuplane.model.findings import Finding, KeyPath, Origin, has_errors, listing, suggestion
from gpuplane.model.tree import TENANT_FILE, YAML_ENDINGS, MixedTree, SourceTree, walk
from gpuplane.model.values import Json, dig, overlay

_NOT_PER_ENV = ("type", "env", "perEnv")
_NOT_PARAMETERS = (*_NOT_PER_ENV, "stopped", "traits")


@dataclass(frozen=True)
class TenantSources:
    """The result of loading one tenant's folder."""

    components: list[Component]
    """Stopped components are left out."""
    findings: list[Finding]
    failed: frozenset[str] | None
    """The names of the components that were left out for their findings. None if the names are not known."""
    stopped: frozenset[str] = frozenset()
    """The names of the components that are stopped in some environment."""

    def failed_to_load(self, name: str) -> bool:
        return self.failed is None or name in self.failed


def components_in(tree: SourceTree, tenant: str, env: str) -> dict[str, Component]:
    """Returns a tenant's components in one environment, by name. Those with errors are left out."""
    components = load_components(tree, tenant, None).components
    return {component.name: component for component in components if component.env == env}


def load_components(tree: SourceTree, tenant: str, environments: Sequence[str] | None) -> TenantSources:
    reader = Reader(tree, tenant)
    components: list[Component] = []
    failed, stopped = set(), set[str]()
    declared: dict[tuple[str, str], Origin] = {}
    for path, is_wanted in _files(reader, tenant):
        for document in filter(is_wanted, reader.documents(path, ("Component",))):
            before = len(reader.findings)
            # A component from another commit may name environments that have gone since.
            known = environments if path.startswith(f"tenants/{tenant}/") else None
            envs = _checked_environments(reader, document, known) if document.valid else []
            for env in envs:
                first = declared.setdefault((document.name, env), document.origin)
                if first is not document.origin:
                    message = f"{tenant} already has a component {document.name}, in {first.file}"
                    reader.report(rules.DUPLICATE_NAME, message, document.origin.at("metadata", "name"))
            if not document.valid or has_errors(reader.findings[before:]):
                failed.add(document.name)
            else:
                active = list(filter(None, (_in_environment(document, tenant, env) for env in envs)))
                components += active
                stopped.update([document.name] if len(active) < len(envs) else ())
    if reader.total.excess:
        components = []
    components.sort(key=lambda component: (component.env, component.name))
    return TenantSources(
        components, reader.findings, None if reader.incomplete else frozenset(failed), frozenset(stopped)
    )


def load_text(tree: SourceTree, path: str, tenant: str, env: str) -> tuple[list[Component], list[Finding]]:
    """Reads the Components of one file as if they were this tenant's, in this environment, and not stopped."""
    reader = Reader(tree, tenant)
    documents = [document for document in reader.documents(path, ("Component",)) if document.valid]
    for document in documents:
        _checked_environments(reader, document, None)
    return [_as_in(document, tenant, env) for document in documents], reader.findings


def component_named(tree: SourceTree, tenant: str, name: str, env: str) -> Component | None:
    """Returns a tenant's Component as it would be in an environment, even if it is stopped or in another one."""
    reader = Reader(tree, tenant)
    named = [
        document
        for path, is_wanted in _files(reader, tenant)
        for document in filter(is_wanted, reader.documents(path, ("Component",)))
        if document.name == name and document.valid
    ]
    named.sort(key=lambda document: env not in _envs(document))
    return _as_in(named[0], tenant, env) if named else None


def _envs(document: Document) -> list[str]:
    written = document.spec["env"]
    return [written] if isinstance(written, str) else list(written)


def unread_components(tree: SourceTree, folder: str, names: Collection[str]) -> dict[str, str]:
    """Returns the file of each of these components that is only in a file which is not read, such as NAME.yaml.bak."""
    read = set(Reader(tree).yaml_files(folder))
    found: dict[str, str] = {}
    for path in (
        path
        for path, kind in walk(tree, folder)
        if kind == "file" and path not in read and not path.endswith(".md")
    ):
        # If it cannot be parsed, its name tells which component it was.
        file = path.rpartition("/")[2]
        is_source = ".yaml" in file or ".yml" in file or API_VERSION.encode() in tree.head(path, 2**12)
        declared = {name for _, name in declared_in(tree, path)} or (
            {file.partition(".")[0]} if is_source else set()
        )
        found |= {name: path for name in declared if name in names}
    # An old copy beside a file that stops the component is only a copy.
    still_read = {name for path in (read if found else ()) for _, name in declared_in(tree, path)}
    return {name: path for name, path in found.items() if name not in still_read}


def _files(reader: Reader, tenant: str) -> Iterator[tuple[str, Callable[[Document], bool]]]:
    """Yields each file to read, with a test for the documents that count there."""
    own, tree = f"tenants/{tenant}", reader.tree
    others = tree.other_folders(tenant) if isinstance(tree, MixedTree) else {}

    def is_from(folder: str, document: Document) -> bool:
        return others.get(document.name, own) == folder

    for path in _component_files(reader, own):
        yield path, partial(is_from, own)
    for folder in sorted({*others.values()}):
        for path in Reader(tree).yaml_files(folder):
            if any(others.get(name) == folder for _, name in declared_in(tree, path)):
                yield path, partial(is_from, folder)


def _component_files(reader: Reader, folder: str) -> Iterator[str]:
    has_tenant = reader.tree.entries(folder).get(TENANT_FILE, "folder") != "folder"
    paths = list(reader.yaml_files(folder, but=f"{folder}/{TENANT_FILE}"))
    # On a disk that ignores letter case, such a file would replace the one that the platform team reviews.
    tenant_files = [f"{folder}/tenant{ending}".lower() for ending in YAML_ENDINGS]
    lookalikes = [path for path in paths if path.lower() in tenant_files]
    for path in lookalikes:
        help = "a component needs another file name" if has_tenant else f"rename it to {TENANT_FILE}"
        message = f"a Tenant is read only from {TENANT_FILE}, spelt exactly like that"
        reader.report(rules.WRONG_PLACE, message, Origin(path), help)
    if paths and not has_tenant and not lookalikes:
        help = "the platform team adds it, with the tenant's quota"
        reader.report(rules.MISSING_DOCUMENT, f"{folder}/ has no {TENANT_FILE}", Origin(paths[0]), help)
    return (path for path in paths if path not in lookalikes)


def _checked_environments(reader: Reader, document: Document, known: Sequence[str] | None) -> list[str]:
    spec, origin = document.spec, document.origin.at("spec")
    project, tree = document.metadata.get("project", reader.tenant), reader.tree
    # Components from before a rename have the old name.
    if project != reader.tenant and not (
        isinstance(tree, MixedTree) and project in tree.names_of(reader.tenant or "")
    ):
        message = f"this says project {project}, and is in the folder of {reader.tenant}"
        help = "its folder decides its tenant, and who pays"
        reader.report(rules.WRONG_PLACE, message, document.origin.at("metadata", "project"), help)
    single = isinstance(spec["env"], str)
    envs = _envs(document)
    for index, env in enumerate(envs):
        if known is not None and env not in known:
            place = origin.at("env") if single else origin.at("env", index)
            help = suggestion(env, known, "there are")
            reader.report(rules.UNKNOWN_ENVIRONMENT, f"there is no environment {env}", place, help)
    _check_traits(reader, spec, origin, ())
    for env, changes in spec.get("perEnv", {}).items():
        if env not in envs:
            message, help = f"perEnv has {env}, which env does not list", f"env lists {listing(envs)}"
            reader.report(rules.UNKNOWN_ENVIRONMENT, message, origin.at("perEnv", env, on_key=True), help)
        for field in _NOT_PER_ENV:
            if field in changes:
                place = origin.at("perEnv", env, field, on_key=True)
                reader.report(rules.UNKNOWN_FIELD, f"{field} cannot differ by environment", place)
        _check_traits(reader, changes, origin, ("perEnv", env))
    return envs


def _check_traits(reader: Reader, spec: Json, origin: Origin, path: KeyPath) -> None:
    first: dict[str, int] = {}
    for index, (name, _) in enumerate(named_entries(spec.get("traits", ()))):
        if first.setdefault(name, index) != index:
            place = origin.at(*path, "traits", index)
            reader.report(rules.DUPLICATE_NAME, f"trait {name} is listed twice", place)


def _in_environment(document: Document, tenant: str, env: str) -> Component | None:
    """Returns the Component with its `perEnv` merged in, or None if it is stopped in that environment."""
    is_stopped = dig(document.spec, ("perEnv", env, "stopped"), document.spec.get("stopped"))
    return None if is_stopped else _as_in(document, tenant, env)


def _as_in(document: Document, tenant: str, env: str) -> Component:
    spec = overlay(document.spec, document.spec.get("perEnv", {}).get(env, {}))
    traits = dict(named_entries(spec.get("traits", ())))
    parameters = {key: value for key, value in spec.items() if key not in _NOT_PARAMETERS}
    return Component(
        document.name, tenant, env, document.origin, document.spec, spec["type"], parameters, traits
    )
