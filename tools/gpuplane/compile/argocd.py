"""Argo CD's objects: one Application that holds all the others, so that a new tenant needs no step by hand."""

from collections.abc import Sequence
from pathlib import Path

from gpuplane.compile.queues import API_VERSION as KUEUE
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.manifests import ARGOCD_FOLDER, Manifest, shared_folder, tenancy_folder, workloads_folder
from gpuplane.model.platform import Environment, Platform, Settings, Tenant
from gpuplane.model.values import Json

_API_VERSION = "argoproj.io/v1alpha1"
_OWN_CLUSTER = "https://kubernetes.default.svc"
_WAVE = "argocd.argoproj.io/sync-wave"
_FINALIZER = "resources-finalizer.argocd.argoproj.io"
_KUEUE_GROUP = KUEUE.partition("/")[0]
_EVERYTHING = [{"group": "*", "kind": "*"}]


class ArgoObjects:
    def __init__(
        self, env: Environment, platform: Platform, settings: Settings, catalogue: Catalogue
    ) -> None:
        self._env, self._platform, self._settings = env, platform, settings
        kinds = sorted(catalogue.kinds.values(), key=lambda kind: (kind.group, kind.kind))
        self._workload_kinds = [{"group": kind.group, "kind": kind.kind} for kind in kinds]
        # Kueue resumes a run and adds to its pod template. Applying git's values again would kill its pods.
        self._ignored = [
            {"group": kind.group, "kind": kind.kind, "managedFieldsManagers": ["kueue"]}
            for kind in kinds
            if kind.suspend
        ]

    def shared(self) -> list[Manifest]:
        env, namespace = self._env, self._settings.argocd_namespace
        root = f"{env.name}.gpuplane"
        own_kinds = [
            {"group": "argoproj.io", "kind": "AppProject"},
            {"group": "argoproj.io", "kind": "Application"},
        ]
        files = {
            # No finalizer on these: deleting them by mistake must not take the environment's work along.
            "bootstrap": [
                self._project(
                    root, [(_OWN_CLUSTER, namespace)], [*own_kinds, {"group": "", "kind": "ConfigMap"}]
                ),
                self._application(root, root, ARGOCD_FOLDER, _OWN_CLUSTER, namespace, wave=0),
            ],
            "platform": [
                self._project(
                    self._platform_project,
                    [(each.server, "*") for each in env.clusters],
                    _EVERYTHING,
                    _EVERYTHING,
                ),
                *(
                    self._application(
                        f"{env.name}.{each.name}.shared",
                        self._platform_project,
                        shared_folder(each.name),
                        each.server,
                        None,
                        wave=0,
                        cascade=True,
                    )
                    for each in env.clusters
                ),
            ],
        }
        if env.name == (self._settings.argocd_settings_from or _last(self._platform)):
            files["health"] = [self._health_checks()]
        return [
            Manifest(env.name, None, f"{ARGOCD_FOLDER}/{name}.yaml", objects, env.origin)
            for name, objects in files.items()
        ]

    def for_tenant(self, tenant: Tenant) -> list[Manifest]:
        env, namespace = self._env, tenant.namespace(self._env.name)
        if not (clusters := tenant.clusters(env)):
            return []
        project = f"{env.name}.{tenant.name}.workloads"
        objects = [
            self._project(project, [(each.server, namespace) for each in clusters], self._workload_kinds)
        ]
        for cluster in clusters:
            name, where = f"{env.name}.{cluster.name}.{tenant.name}", (cluster.server, namespace)
            tenancy, workloads = (
                tenancy_folder(cluster.name, tenant.name),
                workloads_folder(cluster.name, tenant.name),
            )
            objects += [
                self._application(
                    f"{name}.tenancy", self._platform_project, tenancy, *where, wave=1, cascade=True
                ),
                self._application(f"{name}.workloads", project, workloads, *where, wave=2, cascade=True),
            ]
            objects[-1]["spec"]["ignoreDifferences"] = self._ignored
            # Or the last component's GPUs would stay held.
            objects[-1]["spec"]["syncPolicy"]["automated"]["allowEmpty"] = True
        return [
            Manifest(
                env.name,
                None,
                f"{ARGOCD_FOLDER}/tenants/{tenant.name}.yaml",
                objects,
                tenant.origin,
                tenant.name,
            )
        ]

    @property
    def _platform_project(self) -> str:
        return f"{self._env.name}.platform"

    def _metadata(self, name: str, wave: int, finalizer: bool) -> Json:
        metadata = {
            "name": name,
            "namespace": self._settings.argocd_namespace,
            "labels": labels.for_environment(self._env.name),
            "annotations": {_WAVE: str(wave)},
        }
        return metadata | ({"finalizers": [_FINALIZER]} if finalizer else {})

    def _project(
        self,
        name: str,
        destinations: Sequence[tuple[str, str]],
        kinds: Sequence[Json],
        cluster_kinds: Sequence[Json] = (),
    ) -> Json:
        """Its finalizer keeps it until its Applications have cleaned up, which they cannot do without it."""
        spec = {
            "sourceRepos": [self._settings.repository],
            "destinations": [
                {"server": server, "namespace": namespace} for server, namespace in destinations
            ],
            "namespaceResourceWhitelist": kinds,
        }
        spec |= {"clusterResourceWhitelist": cluster_kinds} if cluster_kinds else {}
        return {
            "apiVersion": _API_VERSION,
            "kind": "AppProject",
            "metadata": self._metadata(name, -1, True),
            "spec": spec,
        }

    def _application(
        self,
        name: str,
        project: str,
        path: str,
        server: str,
        namespace: str | None,
        *,
        wave: int,
        cascade: bool = False,
    ) -> Json:
        source: Json = {
            "repoURL": self._settings.repository,
            "targetRevision": f"env/{self._env.name}",
            "path": path,
        }
        return {
            "apiVersion": _API_VERSION,
            "kind": "Application",
            "metadata": self._metadata(name, wave, cascade),
            "spec": {
                "project": project,
                "source": source | ({"directory": {"recurse": True}} if path == ARGOCD_FOLDER else {}),
                "destination": {"server": server} | ({"namespace": namespace} if namespace else {}),
                "syncPolicy": {
                    "automated": {"prune": True, "selfHeal": True},
                    "syncOptions": ["ApplyOutOfSyncOnly=true", "RespectIgnoreDifferences=true"],
                    # A new tenant's workloads fail until its namespace is there. Each retry takes the newest commit.
                    "retry": {
                        "limit": -1,
                        "refresh": True,
                        "backoff": {"duration": "5s", "factor": 2, "maxDuration": "1m"},
                    },
                },
            },
        }

    def _health_checks(self) -> Json:
        """Only these keys of Argo CD's own ConfigMap are applied, and the rest of it is left alone."""
        script = Path(__file__).with_name("queue_health.lua").read_text("utf-8")
        options = "ServerSideApply=true,ClientSideApplyMigration=false,Prune=false,Delete=false"
        return {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {
                "name": "argocd-cm",
                "namespace": self._settings.argocd_namespace,
                "labels": {"app.kubernetes.io/part-of": "argocd"},
                "annotations": labels.KEEP | {"argocd.argoproj.io/sync-options": options},
            },
            "data": {
                f"resource.customizations.health.{_KUEUE_GROUP}_{kind}": script
                for kind in ("ClusterQueue", "LocalQueue")
            },
        }


def _last(platform: Platform) -> str:
    """The environment at the end of the longest line of promotion."""
    return max(platform.environments, key=lambda name: (len(platform.line_to(name)), name))
