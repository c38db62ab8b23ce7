"""Reads everything that the platform team declares."""

from collections.abc import Iterator

from gpuplane.load import platform_kinds
from gpuplane.load.declarations import Declarations
from gpuplane.load.departments import read_departments
from gpuplane.load.documents import Document, Reader
from gpuplane.load.hardware import read_all_hardware
from gpuplane.load.source_kinds import SOURCE_KINDS, kinds_in
from gpuplane.model import rules
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.platform import Platform, Tenant
from gpuplane.model.tree import SOURCE_FOLDERS, TENANT_FILE, SourceTree, tenant_folders, walk

ValidTenantFiles = dict[tuple[str, bytes], list[Document]]
"""The documents of each tenant.yaml that had no findings, by path and content."""


def load_platform(
    tree: SourceTree, catalogue: Catalogue, seen: ValidTenantFiles | None = None
) -> tuple[Platform, list[Finding]]:
    """Returns the platform and its findings. Calls with the same `seen` parse an unchanged tenant.yaml once."""
    reader = Reader(tree)
    known = Declarations(reader, catalogue)
    for folder in ("platform", "environments"):
        kinds = kinds_in(folder)
        for path in reader.yaml_files(folder):
            known.declare(reader.documents(path, kinds))
        if reader.incomplete:
            known.unreadable_kinds.update(kinds)
        for kind in kinds:
            if SOURCE_KINDS[kind].required and not (kind in known.declared or reader.incomplete):
                message = f"there is no {kind} document in {folder}/"
                reader.report(rules.MISSING_DOCUMENT, message, Origin(folder))
        reader.incomplete = False
    for name, entry in tree.entries("").items():
        if name in SOURCE_FOLDERS and entry == "link":
            reader.is_source(name, entry)
        if name != name.lower() and name.lower() in SOURCE_FOLDERS:
            message, help = f"{name}/ is not read because of its letter case", f"rename it to {name.lower()}"
            reader.report(rules.UNREAD_FILE, message, Origin(name), help, "warning")
    known.declare(_tenant_documents(reader, seen))
    if reader.incomplete:
        known.unreadable_kinds.add("Tenant")
    for extra in list(known.declared.get("Platform", {}).values())[1:]:
        reader.report(rules.DUPLICATE_NAME, "there can be only one Platform", extra.origin.at("kind"))

    known.settings = next(iter(known.build("Platform", platform_kinds.read_settings).values()), None)
    known.hardware = read_all_hardware(known)
    known.clusters = known.build("Cluster", platform_kinds.read_cluster)
    known.environments = known.build("Environment", platform_kinds.read_environment)
    known.departments = read_departments(known)
    tenants = _without_collisions(known.build("Tenant", platform_kinds.read_tenant), reader)
    names = sorted(known.declared.get("Environment", ()))
    platform = Platform(
        settings=known.settings,
        hardware=known.hardware,
        clusters=known.clusters,
        environments=known.environments,
        tenants=tenants,
        waivers=list(known.build("Waiver", platform_kinds.read_waiver).values()),
        environment_names=names if names and "Environment" not in known.unreadable_kinds else None,
        departments=known.departments,
        other_folders=frozenset(
            name
            for name in tenant_folders(tree)
            if name not in tenants and any(walk(tree, f"tenants/{name}"))
        ),
        lenders_known=all(
            kind not in known.unreadable_kinds and len(read) == len(known.declared.get(kind, ()))
            for kind, read in (("Tenant", tenants), ("Department", known.departments))
        ),
    )
    return platform, reader.findings


def _without_collisions(tenants: dict[str, Tenant], reader: Reader) -> dict[str, Tenant]:
    """Reports and drops each tenant whose namespace or ClusterQueue belongs to another.

    Policies find an object's tenant by these, so they would refuse the objects of one of the two.
    """
    claims: list[tuple[bool, str, str, str, str, tuple[str, ...]]] = []
    for name, tenant in tenants.items():
        for env in (env for env, quotas in tenant.quota.items() if quotas):
            adopted, named = env in tenant.adopted_namespaces, "cluster" in tenant.queue_names.get(env, ())
            claims.append((adopted, name, env, "namespace", tenant.namespace(env), ("namespaces", env)))
            claims.append((named, name, env, "queue", tenant.cluster_queue(env), ("queues", env, "cluster")))
    owners: dict[tuple[str, str, str], str] = {}
    colliding = set()
    for _, name, env, what, claimed, field in sorted(claims):
        if (first := owners.setdefault((env, what, claimed), name)) != name:
            colliding.add(name)
            message = f"{what} {claimed} already belongs to {first} in {env}"
            place = tenants[name].origin.at("spec", *field)
            reader.report(rules.NAME_COLLISION, message, place, f"choose another {what}")
    return {name: tenant for name, tenant in tenants.items() if name not in colliding}


def _tenant_documents(reader: Reader, seen: ValidTenantFiles | None) -> Iterator[Document]:
    for name, kind in sorted(reader.tree.entries("tenants").items()):
        folder = f"tenants/{name}"
        if kind != "folder":
            if reader.is_source(folder, kind):
                help = "move it to tenants/NAME/"
                reader.report(rules.WRONG_PLACE, "this file is in no tenant's folder", Origin(folder), help)
            continue
        path, found = f"{folder}/{TENANT_FILE}", reader.tree.entries(folder).get(TENANT_FILE)
        if found is None or found == "folder" or not reader.is_source(path, found):
            continue
        for document in _documents_of(reader, path, seen):
            if document.name == name:
                yield document
            else:
                reader.incomplete = True
                message, help = f"Tenant {document.name} is in the folder {name}", "give both the same name"
                reader.report(rules.WRONG_PLACE, message, document.origin.at("metadata", "name"), help)


def _documents_of(reader: Reader, path: str, seen: ValidTenantFiles | None) -> list[Document]:
    if seen is None:
        return list(reader.documents(path, ("Tenant",)))
    key, before = (path, reader.tree.read(path)), len(reader.findings)
    documents = seen.get(key) or list(reader.documents(path, ("Tenant",)))
    if len(reader.findings) == before:
        seen[key] = documents
    return documents
