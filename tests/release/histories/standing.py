"""Which sources must be released, and which must be refused. Of some, the model is not sure."""

from itertools import pairwise

from tests.release.histories.branch import QUEUE
from tests.release.histories.documents import LIFECYCLES, RUN, SERVICE, VOLUME, Tenant, url
from tests.release.histories.sources import is_read, tenant_file

GOOD, DOUBTFUL, FAULTY = "good", "doubtful", "faulty"


def singled_out(release):
    """The components, with their tenants, that may come from another commit than their teammates'."""
    is_promotion = release.command.verb == "promote"
    return release.memory.singled_out | (release.origin_memory.singled_out if is_promotion else set())


def is_acceptable(release, platform, moving):
    """Whether a platform surely takes nothing from the published work that stays.

    `moving` has the Sources of each tenant that is sure to get new ones.
    """
    if not platform.has_sound_platform:
        return False
    home, hardware, env = platform.home, platform.hardware, release.env
    for name in release.before.tenants.keys() & platform.tenants.keys():
        versions = (sources.tenants.get(name) for sources in (platform, release.platform_of(release.before)))
        if not any(tenant and tenant.hardware == hardware.name for tenant in versions):
            return False  # Neither its new tenant.yaml nor its published one fits this platform.
    for item in release.before.items.values():
        owner = release.owner(item)
        if item.cluster != home.name or (owner != item.tenant and owner in release.before.tenants):
            return False
        if any(t.namespace(env) == item.namespace for name, t in platform.tenants.items() if name != owner):
            return False
        if platform.is_removed(owner):
            continue
        is_moving = owner in moving and (owner, item.component) not in singled_out(release)
        work = moving[owner].declared(owner, env).get(item.component) if is_moving else item.work
        if work is None or (item.lifecycle == RUN and work != item.work):
            continue
        if item.server != url(home.server):
            is_stated = home.moved_from and url(home.moved_from) == item.server
            if not (is_stated and is_moving and item.lifecycle != RUN):
                return False
        if item.lifecycle == RUN or (item.lifecycle == SERVICE and not is_moving):
            pool = item.body["spec"]["template"]["spec"]["nodeSelector"]["example.com/pool"]
            if (item.label("gpuplane.dev/hardware"), pool) != (hardware.name, hardware.pool):
                return False
            if item.work.low_priority and not platform.has_low_priority:
                return False
    return True


def is_settled(release, platform, name):
    """Whether a tenant's own file is in order, and keeps the namespace and the queue of its published work."""
    tenant, env = platform.tenants.get(name), release.env
    if not tenant or not platform.home or tenant.hardware != platform.hardware.name:
        return False
    for item in release.before.items.values():
        if name in (item.tenant, release.owner(item)):
            if item.namespace != tenant.namespace(env):
                return False
            if item.lifecycle != VOLUME and item.label(QUEUE) != tenant.queue():
                return False
        elif item.label(QUEUE) == tenant.queue():
            return False
    namespace = tenant.namespace(env)
    if (holder := release.before.namespaces.get(namespace, name)) != name and not platform.is_removed(holder):
        return False
    had = [
        b for b in release.memory.branches if any(key[2:] == ("Namespace", namespace) for key in b.objects)
    ]
    if not had or tenant.namespaces_of:
        return True
    if name in release.before.tenants:
        is_own = namespace in release.before.tenants[name].get("namespaces", ())
        return is_own and had[-1].files == release.before.files
    # Only the very tenant that left a namespace may come back to it without saying so.
    last = release.platform_of(had[-1]).files.get(tenant_file(name))
    if not last or last.damage or last.document == tenant:
        return bool(last) and not last.damage
    # A revert brings back the file as it was before the removal, which may be newer than what was published.
    earlier = release.history[release.platform_index(had[-1]) : platform.index + 1]
    removed = (old.tenants.get(name) for old, new in pairwise(earlier) if new.is_removed(name))
    return tenant in removed and getattr(last.document, "team", None) == tenant.team


def standing_of(release, platform, sources, name):
    """Says whether a tenant's components in `sources` must be released on `platform`, or must be refused."""
    standing = _own_standing(release, platform, sources, name)
    return (
        DOUBTFUL if standing == GOOD and _may_have_given_away(release, platform, sources, name) else standing
    )


def _may_have_given_away(release, platform, sources, name):
    """Whether a component has left a tenant's folder, and the same one is new in a folder that may be refused."""
    gone = [
        i
        for i in release.before.items.values()
        if release.owner(i) == name and not sources.files_of(name, i.component)
    ]
    return any(
        sources.files_of(other, item.component)
        and release.before.work(other).get(item.component) != item.work
        and _own_standing(release, platform, sources, other) != GOOD
        for item in gone
        for other in sources.folders
    )


def _own_standing(release, platform, sources, name):
    if not is_settled(release, platform, name) or name not in sources.folders:
        return DOUBTFUL
    env, files = release.env, sources.components(name)
    declared = sources.declared(name, env)
    published = {i.component: i.work for i in release.before.items.values() if release.owner(i) == name}
    room = platform.tenants[name].quota - sum(LIFECYCLES[component] == SERVICE for component in declared)
    new_runs = [w for c, w in declared.items() if LIFECYCLES[c] == RUN and published.get(c) != w]
    is_mixed = any(tenant == name for tenant, _ in singled_out(release))
    if any(file.damage and path.endswith(".yaml") for path, file in files.items()):
        return FAULTY
    documents = [file.document for file in files.values()]
    if len({document.name for document in documents}) < len(documents):
        return DOUBTFUL
    if any(work.forbidden for work in declared.values()):
        return DOUBTFUL if is_mixed else FAULTY
    if any(work.gpus > room or (work.low_priority and not platform.has_low_priority) for work in new_runs):
        return DOUBTFUL if is_mixed else FAULTY
    strays = (
        path for path, file in sources.folders.get(name, {}).items() if isinstance(file.document, Tenant)
    )
    if set(strays) != {tenant_file(name)} or not all(is_read(path, file) for path, file in files.items()):
        return DOUBTFUL
    if any(document.work.forbidden for document in documents):
        return DOUBTFUL
    runs = [
        work for component, work in [*declared.items(), *published.items()] if LIFECYCLES[component] == RUN
    ]
    if any(work.gpus > (platform.tenants[name].quota - 2 if is_mixed else room) for work in runs):
        return DOUBTFUL
    if any(work.mounts for work in declared.values()) and ("data" not in declared or is_mixed):
        return DOUBTFUL
    return (
        GOOD
        if "data" not in declared or _can_have_volume(release, platform, name, declared["data"])
        else DOUBTFUL
    )


def _can_have_volume(release, platform, tenant, work):
    """Whether a volume is no smaller than any that was ever published in its namespace, and in the same cluster."""
    namespace = platform.tenants[tenant].namespace(release.env)
    volumes = (
        item
        for branch in release.memory.branches
        for item in branch.items.values()
        if item.lifecycle == VOLUME and (item.namespace == namespace or item.tenant == tenant)
    )
    return all(item.work.version <= work.version and item.cluster == platform.home.name for item in volumes)
