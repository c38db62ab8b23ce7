"""A command does what it was asked to, and holds back as little as it can.

The model is sure of some tenants and not of others. It expects nothing of those, beyond what `causes` checks.
"""

from itertools import pairwise

from tests.release.histories.branch import QUEUE
from tests.release.histories.documents import LIFECYCLES, RUN, SERVICE, VOLUME, Tenant, url
from tests.release.histories.releases import require
from tests.release.histories.sources import is_read, tenant_file

GOOD, DOUBTFUL, FAULTY = "good", "doubtful", "faulty"
_RUNS = [name for name, lifecycle in LIFECYCLES.items() if lifecycle == RUN]


def check_progress(release, tally):
    """Checks a release. `tally` counts the tenants of which something was expected."""
    command, before, after = release.command, release.before, release.after
    if command.tenant:
        for tenant in {*before.tenants, *after.tenants}:
            old, new = before.of(tenant), after.of(tenant)
            if tenant != command.tenant:
                is_same = old == new and before.commit_of(tenant) == after.commit_of(tenant)
                require(is_same, "a release of one tenant changed another", tenant)
        require(
            after.release.get("platform") == before.release.get("platform"),
            "a tenant took the platform along",
        )
    if after is not before:
        is_too_much = release.platform_of(after).is_oversubscribed
        require(not is_too_much, "a platform was released that promises more than it has")
        if (platform := release.platform) and release.outcome.code == 0:
            missing = platform.tenants.keys() - after.tenants.keys()
            wrong = missing | set(filter(platform.is_removed, after.tenants))
            require(not wrong, "the tenants are not those of the platform", wrong)
        _check_runs_move_forward(release)
    {"publish": _check_publish, "promote": _check_promotion, "rollback": _check_rollback}[command.verb](
        release, tally
    )


def _check_runs_move_forward(release):
    """Checks that a tenant's runs change only to those of a commit that is newer than any that changed them."""
    before, after, memory = release.before, release.after, release.memory
    for tenant in after.tenants if not release.command.component else ():
        started = [item for item in release.arrivals if item.tenant == tenant and item.lifecycle == RUN]
        if started and not any((tenant, name) in _singled_out(release) for name in _RUNS):
            index = release.index(after.commit_of(tenant))
            require(index > memory.runs_at.get(tenant, -1), "old sources started a run", started[0])
            sources = release.history[index]
            declared = sources.declared(release.name_in(sources, tenant), release.env)
            runs = {name: work for name, work in declared.items() if name in _RUNS}
            require(after.work(tenant, RUN) == runs, "a tenant has runs of two commits", tenant)
        for item in started:
            platform = release.platform_of(after)
            if tenant in platform.tenants and before.work(tenant).get(item.component) != item.work:
                room = platform.tenants[tenant].quota - len(after.work(tenant, SERVICE))
                require(item.work.gpus <= room, "a run was published that cannot start", item)


def _singled_out(release):
    is_promotion = release.command.verb == "promote"
    return release.memory.singled_out | (release.origin_memory.singled_out if is_promotion else set())


def _check_publish(release, tally):
    command, memory, sources, outcome = release.command, release.memory, release.platform, release.outcome
    before, after = release.before, release.after
    if command.component:
        _check_published_alone(release, tally)
        return
    published = [release.platform_index(before), *memory.newest.values()]
    is_paused = None in memory.paused and not command.resume
    if is_paused or command.index < max(published):
        if outcome.code != 2:
            require((outcome.code, after) == (1, before), "a paused or late publish went through")
        return
    if sources.is_oversubscribed:
        require(outcome.code == 1, "a platform that promises more than it has was not refused")
    if command.index < memory.reach and "is older than" in outcome.err:
        return  # A commit that was refused counts as published.
    paused = set() if command.resume else memory.paused
    standings = {
        tenant: DOUBTFUL if tenant in paused else _standing(release, sources, sources, tenant)
        for tenant in sources.folders
    }
    for tenant in paused & sources.tenants.keys() & after.tenants.keys():
        had = {item.component: item.work for item in before.items.values() if release.owner(item) == tenant}
        require(after.work(tenant) in (had, before.work(tenant)), "a paused tenant was published", tenant)
    good = {tenant: sources for tenant, standing in standings.items() if standing == GOOD}
    if not _is_acceptable(release, sources, good):
        return
    for tenant, standing in standings.items():
        tally[standing] += 1
        if standing == GOOD:
            _check_released(release, sources, tenant, (RUN, SERVICE, VOLUME))
        elif standing == FAULTY:
            require(outcome.code == 1, "a tenant's fault was not reported", tenant)
            _check_kept(release, tenant)
    _check_removed(release, sources, standings)
    if set(standings.values()) <= {GOOD} and not memory.rolled_back:
        require(outcome.code == 0, "sources without a fault were refused")


def _check_published_alone(release, tally):
    tenant, name, sources = release.command.tenant, release.command.component, release.history[-1]
    if release.memory.paused or tenant not in release.before.tenants or not sources.home:
        return
    if (
        _standing(release, release.platform_of(release.before), sources, tenant) == GOOD
        and tenant in sources.tenants
    ):
        _check_released_alone(release, sources, sources.declared(tenant, release.env).get(name), tally)


def _check_promotion(release, tally):
    command, before, after, origin = release.command, release.before, release.after, release.origin
    own = release.platform_index(before)
    wanted = release.platform.index if release.platform else own
    require(release.platform_index(after) in (own, wanted), "a promotion took another platform")
    if wanted < 0 or not origin.release or not _has_environments(release):
        return
    platform, offers, standings = release.platform or release.platform_of(before), {}, {}
    for tenant in platform.folders:
        offered, had = (release.index(branch.commit_of(tenant)) for branch in (origin, before))
        standings[tenant] = DOUBTFUL
        if tenant in before.tenants and tenant in after.tenants and not command.component:
            if not command.covers(tenant) or offered <= had:
                require(after.commit_of(tenant) == before.commit_of(tenant), "a tenant moved unasked", tenant)
            if offered < release.origin_memory.newest.get(tenant, -1):
                is_same = after.work(tenant, RUN) == before.work(tenant, RUN)
                is_mixed = any((tenant, name) in _singled_out(release) for name in _RUNS)
                require(is_same or is_mixed, "sources that were rolled back changed a run", tenant)
        is_known = tenant in before.tenants or not command.tenant
        if command.covers(tenant, command.component) and offered > had and is_known:
            offers[tenant] = release.history[offered]
            standings[tenant] = _standing(release, platform, offers[tenant], tenant)
    good = {tenant: offers[tenant] for tenant, standing in standings.items() if standing == GOOD}
    unpinned = {tenant: offer for tenant, offer in good.items() if not _is_pinned(release, tenant, offer)}
    if not _is_acceptable(release, platform, unpinned):
        return
    if set(standings.values()) <= {GOOD} or all(_is_settled(release, platform, name) for name in standings):
        is_promoted = release.platform_index(after) == wanted
        is_same = before.release and release.platform_of(before).platform_part == platform.platform_part
        require(is_promoted or is_same, "a platform without a fault was not promoted")
    for tenant, offer in good.items():
        lifecycles = (RUN, SERVICE, VOLUME) if tenant in unpinned else (SERVICE,)
        if command.component:
            _check_released_alone(release, offer, origin.work(tenant).get(command.component), tally)
        elif tenant in unpinned or not any(item.work.mounts for item in before.of(tenant).values()):
            tally[GOOD] += 1
            _check_released(release, offer, tenant, lifecycles)
    if release.platform:
        _check_removed(release, platform, standings)


def _has_environments(release):
    """Whether the main branch says how the environments are promoted."""
    return bool(release.history[-1].home)


def _is_pinned(release, tenant, offer):
    memories = [release.memory, release.origin_memory] if release.origin else [release.memory]
    return any(offer.index < memory.pinned_until.get(tenant, -1) for memory in memories)


def _check_released_alone(release, offer, work, tally):
    tenant, name, before = release.command.tenant, release.command.component, release.before
    if not work or work != offer.declared(tenant, release.env).get(name):
        return
    own_sources = release.history[max(0, release.index(before.commit_of(tenant)))]
    if LIFECYCLES[name] != SERVICE and any(_is_pinned(release, tenant, s) for s in (offer, own_sources)):
        return
    own = before.of(tenant).get(name)
    is_older = own and release.memory.since[own.key] > offer.index
    # With the teammates' older components beside it, there must be room and a volume.
    if release.platform_of(before).tenants[tenant].quota >= 8 and not work.mounts and not is_older:
        tally["released by name"] += 1
        require(release.after.work(tenant).get(name) == work, "a component was not released by name", name)


def _check_rollback(release, tally):
    command, before, after, memory = release.command, release.before, release.after, release.memory
    require(release.platform_index(after) <= release.platform_index(before), "a rollback went forward")
    for tenant in before.tenants.keys() & after.tenants.keys():
        old, new = (release.index(branch.commit_of(tenant)) for branch in (before, after))
        require(new <= old, "a rollback went forward", tenant)
        volumes = before.work(tenant, VOLUME).items()
        require(volumes <= after.work(tenant, VOLUME).items(), "a rollback changed a volume", tenant)
    if len(memory.branches) < 2 or memory.last_verb == "rollback" or not _has_environments(release):
        return
    # The simplest case: the last release changed only components, and nothing was rolled back before.
    earlier = memory.branches[-2]
    if (
        release.platform_of(earlier).files != release.platform_of(before).files
        or memory.singled_out
        or memory.pinned_until
    ):
        return
    platform = release.platform_of(before)
    for tenant in earlier.tenants.keys() & before.tenants.keys():
        old, now = earlier.work(tenant, SERVICE), before.work(tenant, SERVICE)
        if not earlier.commit_of(tenant) or tenant not in platform.tenants:
            continue
        target = release.history[release.index(earlier.commit_of(tenant))]
        if _standing(release, platform, target, tenant) != GOOD or platform.tenants[tenant].quota < 8:
            continue
        for name in old.keys() & now.keys():
            if old[name] != now[name] and command.covers(tenant, name):
                tally["rolled back"] += 1
                require(
                    after.work(tenant).get(name) == old[name],
                    "a service was not rolled back",
                    f"{tenant}/{name}",
                )


def _check_released(release, sources, tenant, lifecycles):
    declared, found = sources.declared(tenant, release.env), release.after.work(tenant)
    for name in sorted(declared.keys() | found.keys()):
        if LIFECYCLES[name] in lifecycles and not _may_stay_behind(release, tenant, name, declared.get(name)):
            details = f"{tenant}/{name} is {found.get(name)}, not {declared.get(name)}"
            require(found.get(name) == declared.get(name), _held_back(release), details)


def _may_stay_behind(release, tenant, name, work):
    """Whether a rollback or a promotion by name may keep a component at another version than its teammates'."""
    if release.command.verb == "publish":
        is_rolled_back = (tenant, name, work) in release.memory.rolled_back
        return is_rolled_back or (work is None and (tenant, name) in release.memory.singled_out)
    if (tenant, name) not in _singled_out(release):
        return False
    # A service's new version, which the previous environment runs, ends all that.
    item = release.origin.of(tenant).get(name)
    mine = release.before.of(tenant).get(name)
    if not item or not mine or item.work != work or item.lifecycle != SERVICE:
        return True
    is_newer = release.origin_memory.since[item.key] > max(
        release.memory.newest.get(tenant, -1), release.memory.since[mine.key]
    )
    return not is_newer or (tenant, name, work) in release.memory.rolled_back


def _held_back(release):
    errors = release.outcome.errors
    rules = sorted(
        e["rule"] for e in errors if e["file"].rpartition("/")[2].partition(".")[0] not in LIFECYCLES
    )
    if release.outcome.report.get("status") == "refused":
        return f"a good change was held back by {rules[0] if rules else 'a refusal'}"
    return "a good change was left out"


def _check_kept(release, tenant):
    old, new = (
        {name: item.blob for name, item in b.of(tenant).items()} for b in (release.before, release.after)
    )
    require(old == new or _is_heir(release, tenant), "a refused tenant did not keep what it had", tenant)


def _is_heir(release, tenant):
    return any(release.owner(item) == tenant != item.tenant for item in release.before.items.values())


def _check_removed(release, platform, standings):
    for item in release.before.items.values():
        if platform.is_removed(release.owner(item)) and set(standings.values()) <= {GOOD}:
            require(item.key not in release.after.items, "a removed tenant's work stayed", item)


def _is_acceptable(release, platform, moving):
    """Whether a platform surely takes nothing from the published work that stays.

    `moving` has the Sources of each tenant that is sure to get new ones.
    """
    if not platform.has_sound_platform:
        return False
    home, hardware, env = platform.home, platform.hardware, release.env
    for item in release.before.items.values():
        owner = release.owner(item)
        if item.cluster != home.name:
            return False
        if any(t.namespace(env) == item.namespace for name, t in platform.tenants.items() if name != owner):
            return False
        if platform.is_removed(owner):
            continue
        is_moving = owner in moving and (owner, item.component) not in _singled_out(release)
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


def _is_settled(release, platform, name):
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


def _standing(release, platform, sources, name):
    """Says whether a tenant's components in `sources` must be released on `platform`, or must be refused."""
    if not _is_settled(release, platform, name) or name not in sources.folders:
        return DOUBTFUL
    env, files = release.env, sources.components(name)
    declared = sources.declared(name, env)
    published = {i.component: i.work for i in release.before.items.values() if release.owner(i) == name}
    room = platform.tenants[name].quota - sum(LIFECYCLES[component] == SERVICE for component in declared)
    new_runs = [w for c, w in declared.items() if LIFECYCLES[c] == RUN and published.get(c) != w]
    is_mixed = any(tenant == name for tenant, _ in _singled_out(release))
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
