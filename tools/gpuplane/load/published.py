"""Reads rendered files back from an environment's branch."""

from gpuplane.load.yaml_text import YamlError, parse
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue, Lifecycle
from gpuplane.model.errors import OutsideError
from gpuplane.model.findings import Origin
from gpuplane.model.manifests import (
    HEADER,
    Manifest,
    network_path,
    place_of,
    tenancy_folder,
    workloads_folder,
)
from gpuplane.model.pods import workloads
from gpuplane.model.release import PublishedState
from gpuplane.model.tree import TENANT_FILE
from gpuplane.model.values import dig, map_scalars


def read_manifest(
    env: str, path: str, content: bytes, catalogue: Catalogue, *, is_run: bool = False
) -> Manifest:
    """Parses a published file.

    Rendered text is quoted if it looks like a number, so unquoted scalars get their types.
    """
    cluster, tenant, is_workload = place_of(path)
    try:
        objects = map_scalars(parse(content).documents, lambda text: text.typed)
        found = workloads(objects, catalogue)
    except (YamlError, AttributeError, KeyError, TypeError, ValueError) as error:
        message = f"{path} on env/{env} is damaged ({error}). Revert the commit that changed it."
        raise OutsideError(message) from None
    lifecycle: Lifecycle | None = None
    if is_workload:
        annotations = (dig(body, ("metadata", "annotations"), {}) for body in objects)
        kept = all(labels.KEEP.items() <= own.items() for own in annotations)
        lifecycle = "run" if is_run else "data" if kept else "service"
    origin = Origin(f"tenants/{tenant}/{TENANT_FILE}", path=("metadata", "name"))
    return Manifest(
        env, cluster, path, objects, origin, tenant, lifecycle=lifecycle, workloads=found, published=content
    )


class PublishedWorkloads:
    """The files of one tenant's components on an environment's branch. Each is parsed on first use."""

    def __init__(self, published: PublishedState, tenant: str, catalogue: Catalogue) -> None:
        self._env, self._catalogue = published.release.environment, catalogue
        self.entry = published.release.tenant(tenant)
        self.pinned = tenant in published.pinned
        self.files: dict[str, bytes] = {}
        self._parsed: dict[str, Manifest] = {}
        for cluster in published.release.clusters:
            for folder in (workloads_folder(cluster, tenant), tenancy_folder(cluster, tenant)):
                for name, kind in published.tree.entries(folder).items():
                    is_wanted = kind == "file" and place_of(path := f"{folder}/{name}")[2]
                    if is_wanted and (content := published.tree.read(path)).startswith(HEADER.encode()):
                        self.files[path] = content
        self.run_paths = {component: run.path(tenant) for component, run in self.entry.runs.items()}
        self._tenant = tenant
        self._runs = {path for component in self.run_paths for path in self.files_of_run(component)}
        if missing := sorted(self._runs - self.files.keys()):
            raise OutsideError(
                f"{missing[0]} is gone from env/{self._env}. Revert the commit that changed it."
            )

    def files_of_run(self, component: str) -> list[str]:
        """Lists the paths of a component's published run, and of its NetworkPolicies if it has any."""
        run = self.entry.runs[component]
        network = network_path(run.cluster, self._tenant, run.name)
        return [self.run_paths[component], *([network] if network in self.files else [])]

    def manifest(self, path: str) -> Manifest:
        if path not in self._parsed:
            content, is_run = self.files[path], path in self._runs
            self._parsed[path] = read_manifest(self._env, path, content, self._catalogue, is_run=is_run)
        return self._parsed[path]

    def others(self) -> list[str]:
        """Lists the paths that do not belong to a run."""
        return sorted(self.files.keys() - self._runs)
