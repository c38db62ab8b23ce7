"""Argo CD's objects: one Application that holds all the others, so that a new tenant needs no step by hand."""

import re
from collections.abc import Collection, Iterable, Sequence

from gpuplane.compile.health import health_checks
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue, Kind
from gpuplane.model.manifests import ARGOCD_FOLDER, Manifest, shared_folder, tenancy_folder, workloads_folder
from gpuplane.model.objects import OWN_CLUSTER
from gpuplane.model.platform import Cluster, Environment, Platform, Settings, Tenant
from gpuplane.model.release import PublishedState
from gpuplane.model.values import Json

_API_VERSION = "argoproj.io/v1alpha1"
_WAVE = "argocd.argoproj.io/sync-wave"
_SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
_FINALIZER = "resources-finalizer.argocd.argoproj.io"
_TENANTS_FOLDER = f"{ARGOCD_FOLDER}/tenants"
_EVERYTHING = [{"group": "*", "kind": "*"}]
_ROOT_KINDS = [
    {"group": "argoproj.io", "kind": "AppProject"},
    {"group": "argoproj.io", "kind": "Application"},
    {"group": "", "kind": "ConfigMap"},
]
_ROOT_OPTIONS = [
    # Argo CD waits for every wave but the last, so a removal that hangs would hold back new tenants.
    "PruneLast=true",
    # Otherwise Argo CD adopts all that kubectl put into argocd-cm, and removes it. An annotation cannot say this.
    "ClientSideApplyMigration=false",
]
# The kubectl inside Argo CD does the same, whatever that option says, to whoever still owns this annotation.
_NOTHING_APPLIED = {
    "kubectl.kubernetes.io/last-applied-configuration": '{"apiVersion":"v1","kind":"ConfigMap"}'
}
# A new tenant's workloads fail until its namespace is there. Each retry takes the newest commit. They end after
# nine minutes, because Argo CD does not finalize an Application while it is retrying.
_RETRY = {"limit": 20, "refresh": True, "backoff": {"duration": "5s", "factor": 2, "maxDuration": "30s"}}


class ArgoObjects:
    def __init__(
        self,
        env: Environment,
        platform: Platform,
        settings: Settings,
        catalogue: Catalogue,
        published: PublishedState | None,
    ) -> None:
        self._env, self._platform, self._settings = env, platform, settings
        self._platform_project = f"{env.name}.platform"
        self._kinds = sorted(catalogue.kinds.values(), key=lambda kind: (kind.group, kind.kind))
        self._published = published
        self._published_files = published.tree.entries(_TENANTS_FOLDER) if published else {}

    def shared(self) -> list[Manifest]:
        env, project = self._env, self._platform_project
        files = {
            "bootstrap": self._root(),
            "platform": [
                self._project(
                    project, [(each.server, "*") for each in env.clusters], _EVERYTHING, _EVERYTHING
                ),
                *(
                    self._application(
                        f"{env.name}.{each.name}.shared", project, shared_folder(each.name), each.server
                    )
                    for each in env.clusters
                ),
            ],
        }
        carrier = self._settings.argocd_settings_from or self._platform.last_of(self._platform.environments)
        if env.name == carrier:
            files["health"] = [self._health_checks()]
        return [
            Manifest(env.name, None, f"{ARGOCD_FOLDER}/{name}.yaml", objects, env.origin)
            for name, objects in files.items()
        ]

    def for_tenant(self, tenant: Tenant) -> list[Manifest]:
        env, namespace = self._env, tenant.namespace(self._env.name)
        if not (clusters := tenant.clusters(env)):
            return []
        project, file = f"{env.name}.{tenant.name}.workloads", f"{tenant.name}.yaml"
        kinds = self._offered(clusters, self._allowed_before(file))
        allowed = [{"group": kind.group, "kind": kind.kind} for kind in kinds]
        # All the environment's clusters: Argo CD cleans up only where the project still allows it, so a tenant
        # that leaves one would leave its services running there.
        objects = [self._project(project, [(each.server, namespace) for each in env.clusters], allowed)]
        for cluster in clusters:
            name, where = f"{env.name}.{cluster.name}.{tenant.name}", (cluster.server, namespace)
            tenancy = self._application(
                f"{name}.tenancy", self._platform_project, tenancy_folder(cluster.name, tenant.name), *where
            )
            workloads = self._application(
                f"{name}.workloads", project, workloads_folder(cluster.name, tenant.name), *where
            )
            workloads["spec"]["ignoreDifferences"] = [_ignored(kind) for kind in kinds if kind.is_run]
            # Or the last component's GPUs would stay held.
            workloads["spec"]["syncPolicy"]["automated"]["allowEmpty"] = True
            objects += [tenancy, workloads]
        return [Manifest(env.name, None, f"{_TENANTS_FOLDER}/{file}", objects, tenant.origin, tenant.name)]

    def _offered(self, clusters: Iterable[Cluster], also: Collection[str] = ()) -> list[Kind]:
        addons = {None, *(name for cluster in clusters for name in cluster.addons)}
        return [kind for kind in self._kinds if kind.addon in addons or kind.kind in also]

    def _allowed_before(self, file: str) -> set[str]:
        """These stay: Argo CD prunes only kinds that a project allows, and git cannot tell when it has done so."""
        if not self._published or self._published_files.get(file) != "file":
            return set()
        content = self._published.tree.read(f"{_TENANTS_FOLDER}/{file}")
        return set(re.findall(r"kind: (\w+)", content.decode(errors="replace")))

    def _root(self) -> list[Json]:
        """The Application that syncs all of Argo CD's objects, itself included, and its project."""
        name, where = f"{self._env.name}.gpuplane", (OWN_CLUSTER, self._settings.argocd_namespace)
        project = self._project(name, [where], _ROOT_KINDS)
        # A wave ahead, a project that names a new repository would shut out the Application that has yet to.
        del project["metadata"]["annotations"][_WAVE]
        root = self._application(name, name, ARGOCD_FOLDER, *where)
        del root["metadata"]["finalizers"]
        root["spec"]["source"]["directory"] = {"recurse": True}
        root["spec"]["syncPolicy"]["syncOptions"] += _ROOT_OPTIONS
        return [project, root]

    def _object(self, kind: str, name: str, spec: Json) -> Json:
        """The finalizer has an Application take its objects along, and keeps a project until that is done."""
        metadata = {
            "name": name,
            "namespace": self._settings.argocd_namespace,
            "labels": labels.for_environment(self._env.name),
            # Argo CD's UI and CLI delete with cascade. Deleting the root by mistake must not end all work.
            "annotations": {_SYNC_OPTIONS: "Delete=false"},
            "finalizers": [_FINALIZER],
        }
        return {"apiVersion": _API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}

    def _project(
        self,
        name: str,
        destinations: Sequence[tuple[str, str]],
        kinds: Sequence[Json],
        cluster_kinds: Sequence[Json] = (),
    ) -> Json:
        spec = {
            "sourceRepos": [self._settings.repository],
            "destinations": [
                {"server": server, "namespace": namespace} for server, namespace in destinations
            ],
            "namespaceResourceWhitelist": kinds,
        }
        spec |= {"clusterResourceWhitelist": cluster_kinds} if cluster_kinds else {}
        project = self._object("AppProject", name, spec)
        project["metadata"]["annotations"][_WAVE] = "-1"
        return project

    def _application(self, name: str, project: str, path: str, server: str, namespace: str = "") -> Json:
        spec = {
            "project": project,
            "source": {
                "repoURL": self._settings.repository,
                "targetRevision": f"env/{self._env.name}",
                "path": path,
            },
            "destination": {"server": server} | ({"namespace": namespace} if namespace else {}),
            "syncPolicy": {
                "automated": {"prune": True, "selfHeal": True},
                "syncOptions": ["ApplyOutOfSyncOnly=true", "RespectIgnoreDifferences=true"],
                "retry": _RETRY,
            },
        }
        return self._object("Application", name, spec)

    def _health_checks(self) -> Json:
        """Only these keys of Argo CD's own ConfigMap are applied, and the rest of it is left alone."""
        options = "ServerSideApply=true,Prune=false,Delete=false"
        return {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {
                "name": "argocd-cm",
                "namespace": self._settings.argocd_namespace,
                "labels": {"app.kubernetes.io/part-of": "argocd"},
                "annotations": labels.KEEP | {_SYNC_OPTIONS: options} | _NOTHING_APPLIED,
            },
            "data": health_checks(self._offered(self._platform.clusters.values())),
        }


def _ignored(kind: Kind) -> Json:
    """Kueue resumes a run and adds to its pod templates. Applying git's values again would kill its pods.

    Its field manager does not cover all of that. It resumes some kinds by removing the flag, which then has no
    manager, and Argo CD applies a custom kind's list of templates whole.
    """
    paths = filter(None, (kind.suspend, *(pods.each for pods in kind.pods)))
    return {
        "group": kind.group,
        "kind": kind.kind,
        "managedFieldsManagers": ["kueue"],
        "jsonPointers": [f"/{'/'.join(path)}" for path in paths],
    }
