"""Checks who may have the namespace that a removed tenant left."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from gpuplane.load.documents import Reader
from gpuplane.model import rules
from gpuplane.model.errors import OutsideError
from gpuplane.model.findings import Finding
from gpuplane.model.platform import Tenant
from gpuplane.model.release import PublishedState
from gpuplane.model.tree import SourceTree
from gpuplane.model.values import dig
from gpuplane.pipeline.sources import Sources

_PEOPLE = ("groups", "owners", "costCenter")


def check_reused_names(sources: Sources, states: Mapping[str, PublishedState | None]) -> Iterator[Finding]:
    """Refuses a tenant that would get a removed tenant's namespace, which still has its Secrets and volumes.

    This also applies in environments to which the removal has not been promoted yet.
    """
    platform = sources.platform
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
            if not _is_back(
                tenant, sources.tree, states[env], is_promoted=len(platform.promotion_chain(env)) > 1
            ):
                message = f"namespace {namespace} still holds the Secrets and volumes of a removed tenant"
                help = f"choose another name, or adopt it on purpose with namespaces: {{{env}: {namespace}}}"
                place = tenant.origin.at("metadata", "name")
                yield Finding(rules.NAME_REUSED, message, place, help, envs=(env,))


def _is_back(tenant: Tenant, tree: SourceTree, state: PublishedState | None, *, is_promoted: bool) -> bool:
    """Says whether a tenant is declared as it was last published, as when its removal is reverted.

    It may have been edited again by the time it is promoted, so there only its people must be the same.
    """
    if not (last := state and state.last_with(tenant.name)):
        return False
    with suppress(OutsideError):  # Its commit is gone if history was rewritten.
        was, now = (
            dig(Reader(own).values(tenant.origin.file), (0, "spec"), {}) for own in (last.sources, tree)
        )
        return all(was.get(field) == now.get(field) for field in (_PEOPLE if is_promoted else {*was, *now}))
    return False
