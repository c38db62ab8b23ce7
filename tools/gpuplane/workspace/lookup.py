"""Finds the tenant or the component that a user names."""

from gpuplane.load.documents import Document, Reader
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import listing, suggestion
from gpuplane.model.tree import TENANT_FILE, SourceTree, tenant_folders
from gpuplane.model.values import dig


def require_tenant(tree: SourceTree, tenant: str) -> None:
    """Raises UsageError if the sources have no such tenant."""
    if TENANT_FILE not in tree.entries(f"tenants/{tenant}"):
        help = as_component(tree, tenant) or suggestion(tenant, tenant_folders(tree), "there are")
        raise UsageError(f"there is no tenant {tenant}; {help}")


def as_component(tree: SourceTree, name: str) -> str | None:
    """Returns a hint if `name` may be a component that was named without its tenant. Only file names are read."""
    file = f"{name}.yaml"
    tenants = (tenant for tenant in tenant_folders(tree) if file in tree.entries(f"tenants/{tenant}"))
    found = [f"{tenant}/{name}" for tenant in tenants if file != TENANT_FILE]
    return f"name the component with its tenant: {listing(found, 4)}" if found else None


def documents_named(tree: SourceTree, tenant: str, name: str) -> list[Document]:
    """Returns a tenant's Components of that name, or raises an error. There can be one for each environment."""
    require_tenant(tree, tenant)
    reader, folder = Reader(tree, tenant), f"tenants/{tenant}"
    paths = list(reader.yaml_files(folder, but=f"{folder}/{TENANT_FILE}"))
    documents = [document for path in paths for document in reader.documents(path, ("Component",))]
    if named := [document for document in documents if document.name == name]:
        return named
    if reader.incomplete:
        unread = next(finding for finding in reader.findings if finding.severity == "error")
        problem = f"{unread.origin.file} cannot be read, and may declare {name}: {unread.message}"
        raise RefusalError(f"{problem}. Run gpuplane check.")
    help = suggestion(name, (document.name for document in documents), "it has")
    raise UsageError(f"{tenant} has no component {name}; {help}")


def envs_of(document: Document) -> list[str]:
    """Lists the environments that a Component names. The document need not be valid."""
    env = dig(document.spec, ("env",), [])
    return [name for name in (env if isinstance(env, list) else [env]) if isinstance(name, str)]
