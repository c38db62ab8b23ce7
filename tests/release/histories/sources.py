"""What the authors mean by the files of one commit. It owes nothing to gpuplane."""

from dataclasses import dataclass
from functools import cached_property

from tests.release.histories.documents import (
    ENVS,
    Cluster,
    Component,
    Environment,
    File,
    Hardware,
    Notes,
    Platform,
    Template,
    Tenant,
)

PLATFORM, HARDWARE = "platform/platform.yaml", "platform/hardware.yaml"
CLUSTER, SECOND_CLUSTER = "platform/cluster.yaml", "platform/second.yaml"
TEMPLATES = ("components/training-job/template.jsonnet", "components/inference-service/template.jsonnet")
FIRST_PLATFORM = {
    PLATFORM: File(Platform()),
    HARDWARE: File(Hardware()),
    CLUSTER: File(Cluster()),
    **{f"environments/{env}.yaml": File(Environment(env)) for env in ENVS},
    **dict.fromkeys(TEMPLATES, File(Template())),
}


def tenant_file(tenant):
    return f"tenants/{tenant}/tenant.yaml"


def is_read(path, file):
    return not file.damage and path.endswith((".yaml", ".yml"))


@dataclass(frozen=True, eq=False)
class Sources:
    """One commit of the main branch."""

    files: dict
    index: int = 0
    """Its place in the history."""
    commit: str = ""

    @cached_property
    def folders(self):
        """The files of each folder in tenants/."""
        folders = {}
        for path, file in self.files.items():
            if path.startswith("tenants/"):
                folders.setdefault(path.split("/")[1], {})[path] = file
        return folders

    @cached_property
    def tenant_files(self):
        """Every file that has or had a Tenant, wherever it is."""
        return {path: file for path, file in self.files.items() if isinstance(file.document, Tenant)}

    @cached_property
    def tenants(self):
        """The Tenants that are readable and in their place."""
        return {
            file.document.name: file.document
            for path, file in self.tenant_files.items()
            if not file.damage and path == tenant_file(file.document.name)
        }

    @cached_property
    def platform_files(self):
        return {
            path: file
            for path, file in self.files.items()
            if not path.startswith("tenants/") and not isinstance(file.document, Notes)
        }

    @cached_property
    def platform_part(self):
        """All that the platform team reviews."""
        return self.platform_files | {
            p: f for p, f in self.tenant_files.items() if p == tenant_file(p.split("/")[1])
        }

    @cached_property
    def clusters(self):
        return [file.document for file in self.platform_files.values() if isinstance(file.document, Cluster)]

    @cached_property
    def home(self):
        """The cluster that has the hardware, or None unless the platform's files are all in order."""
        files = self.platform_files
        if files.keys() - {SECOND_CLUSTER} != FIRST_PLATFORM.keys() or any(f.damage for f in files.values()):
            return None
        names, servers = ({getattr(c, key) for c in self.clusters} for key in ("name", "server"))
        listed = {frozenset(files[f"environments/{env}.yaml"].document.clusters) for env in ENVS}
        homes = [cluster for cluster in self.clusters if cluster.hardware]
        if listed != {frozenset(names)} or not len(names) == len(servers) == len(self.clusters):
            return None
        if any(cluster.moved_from in servers for cluster in self.clusters):
            return None
        return homes[0] if [cluster.hardware for cluster in homes] == [self.hardware.name] else None

    @property
    def hardware(self):
        return self.files[HARDWARE].document

    @property
    def has_low_priority(self):
        return self.files[PLATFORM].document.has_low_priority

    @property
    def is_oversubscribed(self):
        home = self.home
        return (
            bool(home) and not home.nodes and any(t.hardware == home.hardware for t in self.tenants.values())
        )

    @cached_property
    def has_sound_platform(self):
        """Whether the platform has no fault, apart from those that are one tenant's alone."""
        tenants = [file.document for file in self.tenant_files.values()]
        namespaces, queues = {tenant.namespace("dev") for tenant in tenants}, {t.queue() for t in tenants}
        return bool(self.home and self.home.nodes) and len(namespaces) == len(queues) == len(tenants)

    def is_removed(self, tenant):
        """Whether a tenant's whole folder is gone, and was not merely moved to where it is not read."""
        return tenant not in self.folders and all(
            f.document.name != tenant for f in self.tenant_files.values()
        )

    def heir(self, tenant, namespace, env):
        """The tenant that a namespace and its work belong to now. After a rename, that is another one."""
        if not self.is_removed(tenant):
            return tenant
        return next((name for name, new in self.tenants.items() if new.namespace(env) == namespace), tenant)

    def components(self, tenant):
        """The files in a tenant's folder that have or had a Component."""
        files = self.folders.get(tenant, {})
        return {path: file for path, file in files.items() if isinstance(file.document, Component)}

    def files_of(self, tenant, component):
        return {
            path: file for path, file in self.components(tenant).items() if file.document.name == component
        }

    def asks(self, tenant, component, env):
        """What a component's author asks for: its Work, or None for nothing. Two files give two answers.

        A file that is not read gives no answer, as nobody decided anything.
        """
        files = self.files_of(tenant, component)
        if not files:
            return {None} if tenant in self.folders or self.is_removed(tenant) else set()
        answers = ((is_read(path, file), file.document.work_in(env)) for path, file in files.items())
        return {work for readable, work in answers if readable or work is None}

    def declared(self, tenant, env):
        """The Work of each of a tenant's components that is read, and runs in an environment."""
        documents = (file.document for path, file in self.components(tenant).items() if is_read(path, file))
        return {document.name: work for document in documents if (work := document.work_in(env))}

    def is_ambiguous(self):
        """Whether even a careful reader could not tell a mistake from a decision. No history has such a commit."""
        names = [file.document.name for file in self.tenant_files.values()]
        if len(names) != len(set(names)):
            return True
        for path, file in self.tenant_files.items():
            is_at_home = path.startswith(f"tenants/{file.document.name}/")
            if not is_at_home and not is_read(path, file):
                return True
        return any(
            not is_read(path, file) and len(self.files_of(tenant, file.document.name)) > 1
            for tenant in self.folders
            for path, file in self.components(tenant).items()
        )
