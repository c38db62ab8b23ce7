"""Names that collide, belong to the system or a removed tenant, or leave no room for those derived from them."""

from collections.abc import Iterator, Mapping, Sequence

from gpuplane.model import labels, rules
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Platform
from gpuplane.model.release import PublishedState

MAX_NAMESPACE = 63
_SYSTEM_NAMESPACES = ("default", "kueue-system", "gpu-operator", "cert-manager", "openshift")
_SYSTEM_PREFIXES = ("kube-", "openshift-")


def is_reserved(namespace: str, platform: Platform) -> bool:
    argocd = platform.settings and platform.settings.argocd_namespace
    return namespace in (*_SYSTEM_NAMESPACES, argocd) or namespace.startswith(_SYSTEM_PREFIXES)


def check_namespaces(platform: Platform) -> Iterator[Finding]:
    owners: dict[tuple[str, str, str], str] = {}
    for tenant in platform.tenants.values():
        for env in filter(None, map(platform.environments.get, sorted(tenant.quota))):
            namespace, queue = tenant.namespace(env.name), tenant.cluster_queue(env.name)
            who = f"{tenant.name} in {env.name}"
            adopted = env.name in tenant.adopted_namespaces
            place = tenant.origin.at(*(("spec", "namespaces", env.name) if adopted else ("metadata", "name")))
            servers = [cluster.server for cluster in tenant.clusters(env)]
            claims = [("namespace", server, namespace) for server in servers]
            claims += [("ClusterQueue", server, queue) for server in servers]
            if not servers:
                continue
            if is_reserved(namespace, platform):
                yield Finding(
                    rules.RESERVED_NAME,
                    f"namespace {namespace} belongs to the system",
                    place,
                    envs=(env.name,),
                )
            elif len(queue) > MAX_NAMESPACE:
                message = (
                    f"{queue} has {len(queue)} characters, and a namespace or queue may have {MAX_NAMESPACE}"
                )
                help = f"shorten the tenant's name to {MAX_NAMESPACE - len(env.name) - 1}"
                yield Finding(
                    rules.NAME_TOO_LONG, message, tenant.origin.at("metadata", "name"), help, envs=(env.name,)
                )
            elif taken := [claim for claim in claims if owners.setdefault(claim, who) != who]:
                message = f"{taken[0][0]} {taken[0][2]} would belong to both {owners[taken[0]]} and {who}"
                yield Finding(rules.NAME_COLLISION, message, place, "rename one of them")
    servers_seen: dict[str, str] = {}
    for cluster in platform.clusters.values():
        if (first := servers_seen.setdefault(cluster.server, cluster.name)) != cluster.name:
            message = f"{first} and {cluster.name} have the same server"
            help = "environments can share one Cluster"
            yield Finding(rules.NAME_COLLISION, message, cluster.origin.at("spec", "server"), help)


def check_inheritance(platform: Platform, targets: Mapping[str, PublishedState | None]) -> Iterator[Finding]:
    """A removed tenant's namespace still holds its Secrets and volumes, also where its removal has not
    been promoted yet."""
    releases = {env: published.release for env, published in targets.items() if published}
    for env, release in releases.items():
        earlier = filter(None, map(releases.get, platform.promotion_chain(env)[1:]))
        gone = {name for each in earlier for name in each.removed.values() if name not in each.tenants}
        for tenant in platform.tenants.values() if gone or release.removed else ():
            namespace = tenant.namespace(env)
            used = namespace in release.removed or (
                tenant.name in gone and namespace in release.tenant(tenant.name).namespaces
            )
            if used and tenant.quota.get(env) and env not in tenant.adopted_namespaces:
                message = f"namespace {namespace} still holds the Secrets and volumes of a removed tenant"
                help = f"choose another name, or adopt it on purpose with namespaces: {{{env}: {namespace}}}"
                yield Finding(
                    rules.NAME_REUSED, message, tenant.origin.at("metadata", "name"), help, envs=(env,)
                )


def check_object_names(manifests: Sequence[Manifest], catalogue: Catalogue) -> Iterator[Finding]:
    """For one tenant in one environment."""
    owners: dict[object, Manifest] = {}
    for manifest in sorted(manifests, key=lambda each: (each.lifecycle is not None, each.published is None)):
        who, excess, own = manifest.component_name if manifest.objects else "", 0, set()
        keys = [
            ((manifest.cluster, body["metadata"].get("namespace")), body["kind"], body["metadata"]["name"])
            for body in manifest.objects
        ]
        for key in [*keys, (manifest.cluster, "file", manifest.path)]:
            first = owners.setdefault(key, manifest)
            if first is not manifest or key in own:
                other = first.component_name if first.lifecycle else "the platform"
                message = f"{other} and {who} both render the {key[1]} {key[2]}"
                yield manifest.finding(rules.NAME_COLLISION, message, manifest.origin, "rename one of them")
                break
            own.add(key)
        for body in manifest.objects if manifest.lifecycle else ():
            name, prefix = body["metadata"]["name"], labels.of(body, labels.NAME)
            kind = catalogue.kind_of(body)
            excess = max(
                excess, len(name) - (kind.name_limit if kind else len(name)), len(prefix) - MAX_NAMESPACE
            )
            if manifest.lifecycle == "run" and prefix not in name:
                message = f"{who} renders a {body['kind']} named {name}, without the run's own name in it"
                yield manifest.finding(
                    rules.TEMPLATE, message, manifest.find(None, "type"), "build names from ctx.name"
                )
        if excess > 0:
            message = (
                f"the name {who} has {len(who)} characters, and this type leaves room for {len(who) - excess}"
            )
            help = "Kubernetes derives the names of pods and labels from it, which may have 63"
            yield manifest.finding(rules.NAME_TOO_LONG, message, manifest.origin, help)
