"""Refuses changes that would take published work out of its queue.

Kueue lets no running work change its queue: see pkg/controller/jobframework/validation.go. The old ClusterQueue would
stay beside the new one until that work ends, and both would give out the tenant's GPUs.
"""

from collections.abc import Iterator, Mapping

from gpuplane.load.published import PublishedWorkloads
from gpuplane.load.published_queues import PublishedQueues, published_queues
from gpuplane.model import rules
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import Finding, listing
from gpuplane.model.platform import Platform, Tenant
from gpuplane.model.release import PublishedState

States = Mapping[str, PublishedState | None]


def check_queue_names(tenant: Tenant, states: States, catalogue: Catalogue) -> Iterator[Finding]:
    """Refuses other names for the queues in a namespace that stays. The findings refuse the platform."""
    changed: dict[str, tuple[PublishedQueues, list[str]]] = {}
    for env, state in states.items():
        was = published_queues(state, tenant.name) if state and tenant.quota.get(env) else None
        now = PublishedQueues(tenant.namespace(env), tenant.cluster_queue(env), tenant.local_queue(env))
        if state and was and was != now and was.namespace == now.namespace:
            work = _queued_work(state, tenant.name, catalogue)
            if work or was.local == now.local:
                changed[env] = was, work
    names = {env: {"cluster": was.cluster, "local": was.local} for env, (was, _) in changed.items()}
    keep = f"keep the names with queues: {_as_yaml({**tenant.queue_names, **names})}"
    at = tenant.origin.at
    place = at("spec", "queues", on_key=True) if tenant.queue_names else at("metadata", "name")
    for env, (was, work) in changed.items():
        if work:
            message = f"{tenant.name}'s queues would get other names, and published work cannot move: {listing(work)}"
            help = f"{keep}; or first set stopped: true on that work, and release that"
            yield Finding(rules.IN_USE, message, place, help, envs=(env,))
        else:
            message = f"the published LocalQueue {was.local} cannot be given another ClusterQueue"
            yield Finding(rules.IMMUTABLE_FIELD, message, place, f"{keep}; or change both", envs=(env,))


def check_takeovers(platform: Platform, states: States, catalogue: Catalogue) -> Iterator[Finding]:
    """Refuses a tenant that takes the namespace or ClusterQueue of another one's published work.

    A rename may do that. `states` has the renamed tenants under their new names, so they are not found here.
    """
    for env, state in states.items():
        if state is None:
            continue
        present = {name: tenant for name, tenant in platform.tenants.items() if tenant.quota.get(env)}
        namespaces = {tenant.namespace(env): tenant for tenant in present.values()}
        queues = {tenant.cluster_queue(env): tenant for tenant in present.values()}
        for name, entry in state.release.tenants.items():
            stays = name in present and [*entry.namespaces] == [present[name].namespace(env)]
            if stays or not (was := published_queues(state, name)):
                continue
            for what, field, taker in (
                (f"namespace {was.namespace}", "namespaces", namespaces.get(was.namespace)),
                (f"queue {was.cluster}", "queues", queues.get(was.cluster)),
            ):
                if taker and taker.name != name and (work := _queued_work(state, name, catalogue)):
                    message = f"{what} still has the published work of {name}: {listing(work)}"
                    help = (
                        f"to rename {name}, release it without its folder, and with a new tenant that has "
                        f"namespaces: {{{env}: {was.namespace}}}; otherwise first stop that work, and release that"
                    )
                    places = [taker.origin.at("spec", field, env)]
                    # Its name may have gone to another team. Then a release must hold that file back too.
                    if name in platform.tenants:
                        places.append(platform.tenants[name].origin.at("metadata", "name"))
                    yield from (Finding(rules.IN_USE, message, at, help, envs=(env,)) for at in places)
                    break


def _queued_work(state: PublishedState, tenant: str, catalogue: Catalogue) -> list[str]:
    """Lists a tenant's published components that have pods."""
    published = PublishedWorkloads(state, tenant, catalogue)
    manifests = map(published.manifest, published.files)
    return sorted({manifest.component_name for manifest in manifests if manifest.workloads})


def _as_yaml(value: object) -> str:
    """Writes nested maps of names on one line."""
    if not isinstance(value, Mapping):
        return str(value)
    return "{" + ", ".join(f"{key}: {_as_yaml(item)}" for key, item in sorted(value.items())) + "}"
