"""Refuses names that collide, that belong to the system or a removed tenant, or that are too long."""

from collections.abc import Iterator, Sequence

from gpuplane.model import labels, rules
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest
from gpuplane.model.objects import identity
from gpuplane.model.platform import Platform
from gpuplane.model.submitted import GUARD_PREFIX, NAME_PREFIX

MAX_LABEL = 63
"""The longest namespace or label value. See k8s.io/apimachinery/pkg/util/validation/validation.go."""
_SYSTEM_NAMESPACES = (
    "default",
    "kueue-system",
    "gpu-operator",
    "nvidia-gpu-operator",
    "cert-manager",
    "openshift",
)
_SYSTEM_PREFIXES = ("kube-", "openshift-", GUARD_PREFIX)
_MADE_BY_OPERATORS = {
    # See `CreateHeadlessServiceIfNotExists` in LeaderWorkerSet's pkg/utils/controller/controller_utils.go.
    "LeaderWorkerSet": [("Service", "{}")],
    # See `PredictorServiceName` in KServe's pkg/constants/constants.go.
    "InferenceService": [("Service", "{}-predictor"), ("Deployment", "{}-predictor")],
    # See `getHpaName` in KEDA's apis/keda/v1alpha1/scaledobject_webhook.go.
    "ScaledObject": [("HorizontalPodAutoscaler", "keda-hpa-{}")],
}
"""By kind, the objects that its operator makes under names that a component could have too."""


def is_reserved(namespace: str, platform: Platform) -> bool:
    """Says whether a namespace belongs to the system, so that no tenant may have it."""
    argocd = platform.settings and platform.settings.argocd_namespace
    return namespace in (*_SYSTEM_NAMESPACES, argocd) or namespace.startswith(_SYSTEM_PREFIXES)


def check_namespaces(platform: Platform) -> Iterator[Finding]:
    """Checks the names of tenants' namespaces and ClusterQueues, and that no two Clusters have the same server."""
    owners: dict[tuple[str, str, str], str] = {}
    pairs = [
        (tenant, env)
        for tenant in platform.tenants.values()
        for env in filter(None, map(platform.environments.get, sorted(tenant.quota)))
    ]
    # Names that were chosen come last, so that a collision is reported where it can be changed.
    for tenant, env in sorted(pairs, key=lambda pair: pair[1].name in pair[0].queue_names):
        if not (servers := [cluster.server for cluster in tenant.clusters(env)]):
            continue
        namespace, queue = tenant.namespace(env.name), tenant.cluster_queue(env.name)
        who, at_name = f"{tenant.name} in {env.name}", tenant.origin.at("metadata", "name")
        adopted = env.name in tenant.adopted_namespaces
        place = tenant.origin.at("spec", "namespaces", env.name) if adopted else at_name
        claims = [("namespace", server, namespace) for server in servers]
        claims += [("ClusterQueue", server, queue) for server in servers]
        if is_reserved(namespace, platform):
            message = f"namespace {namespace} belongs to the system"
            yield Finding(rules.RESERVED_NAME, message, place, envs=(env.name,))
        elif len(name := max(queue, namespace, key=len)) > MAX_LABEL:
            message = f"{name} has {len(name)} characters, and a namespace or queue may have {MAX_LABEL}"
            help = f"shorten the tenant's name to {MAX_LABEL - len(env.name) - 1}"
            yield Finding(rules.NAME_TOO_LONG, message, at_name, help, envs=(env.name,))
        elif clashes := [claim for claim in claims if owners.setdefault(claim, who) != who]:
            kind, _, name = clashes[0]
            message = f"{kind} {name} would belong to both {owners[clashes[0]]} and {who}"
            if kind == "ClusterQueue" and "cluster" in tenant.queue_names.get(env.name, ()):
                place = tenant.origin.at("spec", "queues", env.name, "cluster")
            yield Finding(rules.NAME_COLLISION, message, place, "rename one of them")
    servers_seen: dict[str, str] = {}
    for cluster in platform.clusters.values():
        if (first := servers_seen.setdefault(cluster.server, cluster.name)) != cluster.name:
            message = f"{first} and {cluster.name} have the same server"
            help = "declare one Cluster, and use it in several environments"
            yield Finding(rules.NAME_COLLISION, message, cluster.origin.at("spec", "server"), help)


def check_object_names(manifests: Sequence[Manifest], catalogue: Catalogue) -> Iterator[Finding]:
    """Checks that one tenant's objects and files in one environment have unique names that are short enough."""
    owners: dict[object, Manifest] = {}
    for manifest in sorted(manifests, key=lambda item: (item.lifecycle is not None, item.published is None)):
        who, excess, own = manifest.component_name if manifest.objects else "", 0, set()
        keys = [(manifest.cluster, *identity(body)[1:]) for body in manifest.objects]
        keys += [
            (cluster, made, namespace, pattern.format(name))
            for cluster, owner, namespace, name in keys
            for made, pattern in _MADE_BY_OPERATORS.get(owner, ())
        ]
        for key in [*keys, (manifest.cluster, "file", "", manifest.path)]:
            first = owners.setdefault(key, manifest)
            if first is not manifest or key in own:
                other = first.component_name if first.lifecycle else "the platform"
                message = f"{other} and {who} both render the {key[1]} {key[3]}"
                yield manifest.finding(rules.NAME_COLLISION, message, manifest.origin, "rename one of them")
                break
            own.add(key)
        for body in manifest.objects if manifest.lifecycle else ():
            name, prefix = body["metadata"]["name"], labels.of(body, labels.NAME)
            kind = catalogue.kind_of(body)
            excess = max(
                excess, len(name) - (kind.name_limit if kind else len(name)), len(prefix) - MAX_LABEL
            )
            if manifest.lifecycle == "run" and prefix.removeprefix(NAME_PREFIX) not in name:
                message = f"{who} renders a {body['kind']} named {name}, without the run's own name in it"
                help = "build names from ctx.name"
                yield manifest.finding(rules.TEMPLATE, message, manifest.find(None, "type"), help)
        if excess > 0:
            message = (
                f"the name {who} has {len(who)} characters, and this type leaves room for {len(who) - excess}"
            )
            help = "Kubernetes derives the names of pods and labels from it, which may have 63"
            yield manifest.finding(rules.NAME_TOO_LONG, message, manifest.origin, help)
