"""A command does what it was asked to, and holds back as little as it can.

The model is sure of some tenants and not of others. It expects nothing of those, beyond what `causes` checks.
"""

from tests.release.histories.documents import LIFECYCLES, RUN, SERVICE, VOLUME
from tests.release.histories.releases import require
from tests.release.histories.standing import (
    DOUBTFUL,
    FAULTY,
    GOOD,
    is_acceptable,
    is_settled,
    singled_out,
    standing_of,
)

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
        if started and not any((tenant, name) in singled_out(release) for name in _RUNS):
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
    if not before.tenants and not release.history[-1].has_sound_platform:
        return  # Only the main branch's tip can say whether a first release needs approval.
    paused = set() if command.resume else memory.paused
    standings = {
        tenant: DOUBTFUL if tenant in paused else standing_of(release, sources, sources, tenant)
        for tenant in sources.folders
    }
    for tenant in paused & sources.tenants.keys() & after.tenants.keys():
        had = {item.component: item.work for item in before.items.values() if release.owner(item) == tenant}
        require(after.work(tenant) in (had, before.work(tenant)), "a paused tenant was published", tenant)
    good = {tenant: sources for tenant, standing in standings.items() if standing == GOOD}
    if not is_acceptable(release, sources, good):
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
        standing_of(release, release.platform_of(release.before), sources, tenant) == GOOD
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
                is_mixed = any((tenant, name) in singled_out(release) for name in _RUNS)
                require(is_same or is_mixed, "sources that were rolled back changed a run", tenant)
        is_known = tenant in before.tenants or not command.tenant
        if command.covers(tenant, command.component) and offered > had and is_known:
            offers[tenant] = release.history[offered]
            standings[tenant] = standing_of(release, platform, offers[tenant], tenant)
    good = {tenant: offers[tenant] for tenant, standing in standings.items() if standing == GOOD}
    unpinned = {tenant: offer for tenant, offer in good.items() if not _is_pinned(release, tenant, offer)}
    if not is_acceptable(release, platform, unpinned):
        return
    if set(standings.values()) <= {GOOD} or all(is_settled(release, platform, name) for name in standings):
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
        if standing_of(release, platform, target, tenant) != GOOD or platform.tenants[tenant].quota < 8:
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
    if (tenant, name) not in singled_out(release):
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
