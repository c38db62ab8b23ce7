"""Renders Argo CD's objects. One root Application syncs all the others, so a new tenant needs no manual step."""

from collections.abc import Collection, Iterable, Sequence

from gpuplane.compile.addons.openshift import added_pull_secret
from gpuplane.compile.health import health_checks
from gpuplane.compile.objects import new_object
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue, Kind
from gpuplane.model.clouds.distributions import OPENSHIFT
from gpuplane.model.manifests import (
    ARGOCD_FOLDER,
    Manifest,
    argocd_path,
    shared_folder,
    tenancy_folder,
    workloads_folder,
)
from gpuplane.model.objects import OWN_CLUSTER
from gpuplane.model.platform import Cluster, Environment, Platform, Settings, Tenant
from gpuplane.model.values import Json

_API_VERSION = "argoproj.io/v1alpha1"
_WAVE = "argocd.argoproj.io/sync-wave"
_SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
_FINALIZER = "resources-finalizer.argocd.argoproj.io"
_EVERYTHING = [{"group": "*", "kind": "*"}]
_ROOT_KINDS = [
    {"group": "argoproj.io", "kind": "AppProject"},
    {"group": "argoproj.io", "kind": "Application"},
    {"group": "", "kind": "ConfigMap"},
]
# Without RespectIgnoreDifferences, under which the root would write an outdated `status` into each Application that it
# changes. One that was syncing could then never sync again. See `normalizeTargetResources` in controller/sync.go.
_ROOT_OPTIONS = [
    "ApplyOutOfSyncOnly=true",
    # Argo CD waits for every wave but the last, so a removal that hangs would block new tenants.
    "PruneLast=true",
    # Otherwise Argo CD adopts all that kubectl put into argocd-cm, and removes it. An annotation cannot say this.
    "ClientSideApplyMigration=false",
]
# Whatever that option says, the kubectl inside Argo CD adopts the fields of the manager that owns this annotation.
# So Argo CD takes the annotation over, with a value that lists no fields.
_NOTHING_APPLIED = {
    "kubectl.kubernetes.io/last-applied-configuration": '{"apiVersion":"v1","kind":"ConfigMap"}'
}
# A new tenant's workloads fail until its namespace is there. Each retry takes the newest commit. Retries end
# after nine minutes, because Argo CD does not finalize an Application while it is retrying.
_RETRY = {"limit": 20, "refresh": True, "backoff": {"duration": "5s", "factor": 2, "maxDuration": "30s"}}


class ArgoObjects:
    """Renders the projects and Applications of one environment."""

    def __init__(
        self, env: Environment, platform: Platform, settings: Settings, catalogue: Catalogue
    ) -> None:
        self._env, self._platform, self._settings = env, platform, settings
        self._platform_project = f"{env.name}.platform"
        self._kinds = sorted(catalogue.kinds.values(), key=lambda kind: (kind.group, kind.kind))

    def shared(self) -> list[Manifest]:
        """Renders what belongs to no tenant: the root, the platform's Applications and the health checks."""
        env, project = self._env, self._platform_project
        everywhere = [(cluster.server, "*") for cluster in env.clusters]
        platform = [self._project(project, everywhere, _EVERYTHING, _EVERYTHING)]
        for cluster in env.clusters:
            name = f"{env.name}.{cluster.name}.shared"
            platform.append(self._application(name, project, shared_folder(cluster.name), cluster.server))
        files = {"bootstrap": self._root(), "platform": platform}
        # Environments use the same Argo CD, so only one of them renders its settings.
        owner = self._settings.argocd_settings_from or self._platform.last_of(self._platform.environments)
        if env.name == owner:
            files["health"] = [self._health_checks()]
        return [
            Manifest(env.name, None, f"{ARGOCD_FOLDER}/{name}.yaml", objects, env.origin)
            for name, objects in files.items()
        ]

    def for_tenant(self, tenant: Tenant, published: Json) -> list[Manifest]:
        """Renders a tenant's project, and its two Applications for each cluster: tenancy and workloads.

        `published` is the spec of its published project. All that it allows stays allowed: Argo CD prunes only the
        kinds and places that a project allows, and git does not show when it has done so.
        """
        env, namespace = self._env, tenant.namespace(self._env.name)
        if not (clusters := tenant.clusters(env)):
            return []
        stem = _lasting_name(tenant, env.name)
        project = f"{env.name}.{stem}.workloads"
        earlier = {
            (entry["group"], entry["kind"]) for entry in published.get("namespaceResourceWhitelist", ())
        }
        kinds = self._available_kinds(clusters, earlier)
        names = sorted({*earlier, *((kind.group, kind.kind) for kind in kinds)})
        places = [(cluster.server, namespace) for cluster in env.clusters]
        places += [(entry["server"], entry["namespace"]) for entry in published.get("destinations", ())]
        allowed = [{"group": group, "kind": kind} for group, kind in names]
        objects = [self._project(project, list(dict.fromkeys(places)), allowed)]
        for cluster in clusters:
            name, where = f"{env.name}.{cluster.name}.{stem}", (cluster.server, namespace)
            tenancy = self._application(
                f"{name}.tenancy", self._platform_project, tenancy_folder(cluster.name, tenant.name), *where
            )
            if cluster.distribution == OPENSHIFT and tenant.image_pull_secrets:
                tenancy["spec"]["ignoreDifferences"] = [added_pull_secret()]
            workloads = self._application(
                f"{name}.workloads", project, workloads_folder(cluster.name, tenant.name), *where
            )
            workloads["spec"]["ignoreDifferences"] = [_kueue_fields(kind) for kind in kinds if kind.is_run]
            # Otherwise the last component would not be pruned, and its GPUs would stay in use.
            workloads["spec"]["syncPolicy"]["automated"]["allowEmpty"] = True
            objects += [tenancy, workloads]
        return [Manifest(env.name, None, argocd_path(tenant.name), objects, tenant.origin, tenant.name)]

    def _available_kinds(
        self, clusters: Iterable[Cluster], also: Collection[tuple[str, str]] = ()
    ) -> list[Kind]:
        """Lists the kinds that are built in or whose add-on one of these clusters has, and those named in `also`."""
        addons = {None, *(name for cluster in clusters for name in cluster.addons)}
        return [kind for kind in self._kinds if kind.addon in addons or (kind.group, kind.kind) in also]

    def _root(self) -> list[Json]:
        """Returns the Application that syncs all of Argo CD's objects, itself included, and its project."""
        name, where = f"{self._env.name}.gpuplane", (OWN_CLUSTER, self._settings.argocd_namespace)
        project = self._project(name, [where], _ROOT_KINDS)
        # If the project synced first and named a new repository, it would reject the root, which names the old one.
        del project["metadata"]["annotations"][_WAVE]
        root = self._application(name, name, ARGOCD_FOLDER, *where)
        del root["metadata"]["finalizers"]
        root["spec"]["source"]["directory"] = {"recurse": True}
        root["spec"]["syncPolicy"]["syncOptions"] = list(_ROOT_OPTIONS)
        return [project, root]

    def _object(self, kind: str, name: str, spec: Json) -> Json:
        """Returns a project or an Application.

        The finalizer makes a deleted Application delete its objects, and keeps a project until that is done.
        """
        namespace, own = self._settings.argocd_namespace, labels.for_environment(self._env.name)
        # Argo CD's UI and CLI delete with cascade. Deleting the root by mistake must not end all work.
        annotations = {_SYNC_OPTIONS: "Delete=false"}
        body = new_object(_API_VERSION, kind, name, namespace, own, annotations, spec=spec)
        body["metadata"]["finalizers"] = [_FINALIZER]
        return body

    def _project(
        self,
        name: str,
        destinations: Sequence[tuple[str, str]],
        kinds: Sequence[Json],
        cluster_kinds: Sequence[Json] = (),
    ) -> Json:
        spec = {
            "sourceRepos": [self._settings.repository],
            "destinations": [{"server": server, "namespace": allowed} for server, allowed in destinations],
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
                # Otherwise Argo CD guesses the tool, and a component called kustomization would make it Kustomize.
                # It drops a `directory` that has only defaults. See `GetAppSourceType` in its
                # reposerver/repository/repository.go.
                "directory": {"include": "*.yaml"},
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
        """Returns the health checks as a part of Argo CD's own ConfigMap. Its other keys are left alone."""
        namespace, own = self._settings.argocd_namespace, {"app.kubernetes.io/part-of": "argocd"}
        options = "ServerSideApply=true,Prune=false,Delete=false"
        annotations = labels.KEEP | {_SYNC_OPTIONS: options} | _NOTHING_APPLIED
        checks = health_checks(self._available_kinds(self._platform.clusters.values()))
        return new_object("v1", "ConfigMap", "argocd-cm", namespace, own, annotations, data=checks)


def _lasting_name(tenant: Tenant, env: str) -> str:
    """Returns what stands for a tenant in the names of its Applications and project. By default that is its name.

    An Application that gets another name deletes its objects. So this follows the ClusterQueue's name, which is
    unique and cannot change while work is published, not even when the tenant is renamed.
    """
    queue = tenant.cluster_queue(env)
    stem = queue.removesuffix(f"-{env}")
    return stem if stem != queue and "." not in stem and not stem.endswith("-") else f"queue.{queue}"


def _kueue_fields(kind: Kind) -> Json:
    """Returns the `ignoreDifferences` entry for the fields of a run that Kueue changes.

    Kueue resumes a run and adds to its pod templates. Applying git's values again would kill its pods. Ignoring
    Kueue's field manager is not enough: Kueue resumes some kinds by removing the flag, which then has no manager, and
    Argo CD applies a custom kind's list of templates whole.
    """
    paths = filter(None, (kind.suspend, *(pods.each for pods in kind.pods)))
    return {
        "group": kind.group,
        "kind": kind.kind,
        "managedFieldsManagers": ["kueue"],
        "jsonPointers": [f"/{'/'.join(path)}" for path in paths],
    }
