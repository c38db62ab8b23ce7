"""Shows a source tree as if it had only one tenant, so that reading it takes no longer in a large fleet."""

from collections.abc import Mapping

from gpuplane.model.tree import EntryKind, SourceTree


class OneTenantTree:
    def __init__(self, base: SourceTree, tenant: str) -> None:
        self._base, self._tenant = base, tenant
        self.read, self.head = base.read, base.head

    def entries(self, folder: str) -> Mapping[str, EntryKind]:
        entries = self._base.entries(folder)
        return {name: kind for name, kind in entries.items() if folder != "tenants" or name == self._tenant}
