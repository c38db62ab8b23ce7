"""Looking up the tenant or the component that a user names."""

from gpuplane.load.documents import Document, Reader
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import listing, suggestion
from gpuplane.model.tree import TENANT_FILE, SourceTree, tenant_folders
from gpuplane.model.values import dig


def require_tenant(tree: SourceTree, tenant: str) -> None:
    if TENANT_FILE not in tree.entries(f"tenants/{tenant}"):
        help = as_component(tree, tenant) or suggestion(tenant, tenant_folders(tree), "there are")
        raise UsageError(f"there is no tenant {tenant}; {help}")


def as_component(tree: SourceTree, name: str) -> str | None:
    """A hint for a component that was named without its tenant. It goes by the names of files."""
    folders = (each for each in tenant_folders(tree) if f"{name}.yaml" in tree.entries(f"tenants/{each}"))
    found = [f"{each}/{name}" for each in folders if f"{name}.yaml" != TENANT_FILE]
    return f"name the component with its tenant: {listing(found, 4)}" if found else None


def documents_named(tree: SourceTree, tenant: str, name: str) -> list[Document]:
    """At least one. Several may share a name, each for other environments."""
    require_tenant(tree, tenant)
    reader, folder = Reader(tree, tenant), f"tenants/{tenant}"
    paths = list(reader.yaml_files(folder, but=f"{folder}/{TENANT_FILE}"))
    documents = [each for path in paths for each in reader.documents(path, ("Component",))]
    if named := [each for each in documents if each.name == name]:
        return named
    if reader.incomplete:
        unread = next(each for each in reader.findings if each.severity == "error")
        problem = f"{unread.origin.file} cannot be read, and may hold {name}: {unread.message}"
        raise RefusalError(f"{problem}. Run gpuplane check.")
    help = suggestion(name, (each.name for each in documents), "it has")
    raise UsageError(f"{tenant} has no component {name}; {help}")


def envs_of(document: Document) -> list[str]:
    env = dig(document.spec, ("env",), [])
    return [each for each in (env if isinstance(env, list) else [env]) if isinstance(each, str)]
