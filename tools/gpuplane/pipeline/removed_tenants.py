"""Checks who may have the namespace that a removed tenant left."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from gpuplane.load.documents import Reader
from gpuplane.model import rules
from gpuplane.model.errors import OutsideError
from gpuplane.model.findings import Finding
from gpuplane.model.platform import Platform, Tenant
from gpuplane.model.release import PublishedState
from gpuplane.model.values import dig


def check_reused_names(platform: Platform, states: Mapping[str, PublishedState | None]) -> Iterator[Finding]:
    """Refuses a tenant that would get a removed tenant's namespace, which still has its Secrets and volumes.

    This also applies in environments to which the removal has not been promoted yet.
    """
    releases = {env: published.release for env, published in states.items() if published}
    for env, release in releases.items():
        earlier = filter(None, map(releases.get, platform.promotion_chain(env)[1:]))
        gone = {name for other in earlier for name in other.removed.values() if name not in other.tenants}
        for tenant in platform.tenants.values() if gone or release.removed else ():
            namespace = tenant.namespace(env)
            used = namespace in release.removed or (
                tenant.name in gone and namespace in release.tenant(tenant.name).namespaces
            )
            if not used or not tenant.quota.get(env) or env in tenant.adopted_namespaces:
                continue
            if not _is_back(tenant, states[env]):
                message = f"namespace {namespace} still holds the Secrets and volumes of a removed tenant"
                help = f"choose another name, or adopt it on purpose with namespaces: {{{env}: {namespace}}}"
                place = tenant.origin.at("metadata", "name")
                yield Finding(rules.NAME_REUSED, message, place, help, envs=(env,))


def _is_back(tenant: Tenant, state: PublishedState | None) -> bool:
    """Says whether a tenant of this name was published with the same people, as when its removal is reverted."""
    if not (last := state and state.last_with(tenant.name)):
        return False
    with suppress(OutsideError):  # Its commit is gone if history was rewritten.
        spec = dig(Reader(last.sources).values(tenant.origin.file), (0, "spec"), {})
        people = {*spec.get("groups", ())}, {*spec.get("owners", ())}, spec.get("costCenter")
        return people == ({*tenant.groups}, {*tenant.owners}, tenant.cost_center)
    return False
