"""Nothing leaves a branch, and nothing comes to it, without a cause.

A run may go, move or change, and a service or a volume may go or move, only for one of these:

1. Its author changed or stopped it, took the environment out of its `env`, or removed its document.
2. Its tenant's whole folder was removed.
3. For a service: a rollback went to sources without it. A volume goes in a rollback only with its tenant.
4. For a service or a volume: the Cluster states the move, with `movedFrom`.
"""

from itertools import groupby

from tests.release.histories.branch import PRIORITY, QUEUE
from tests.release.histories.documents import RUN, SERVICE, VOLUME, url
from tests.release.histories.releases import require


def check_causes(release):
    for item in release.losses:
        causes = (_by_its_author, _with_its_tenant, _by_a_rollback, _by_a_stated_move)
        kind = f"a {item.lifecycle} {_fate(release, item)} without a cause"
        require(any(cause(release, item) for cause in causes), kind, item)
    for item in release.arrivals:
        require(not item.work.forbidden, "a forbidden image was published", item)
        require(_was_asked_for(release, item), f"a {item.lifecycle} came that nobody asked for", item)
        if item.lifecycle == SERVICE:
            require(not _rides_along(release, item), "a version that was rolled back returned", item)
    for key, item in release.after.items.items():
        old = release.before.items.get(key)
        is_new = not old or old in release.losses
        require(is_new or old.cluster == item.cluster, "a cluster was renamed under its work", item)
        if item.lifecycle == RUN:
            _check_needs(release, item, old)


def _successor(release, item):
    """What is published of the same component after the release, wherever that is."""
    after = release.after
    in_its_namespace = (new for key, new in after.items.items() if key[1:] == item.key[1:])
    return next(in_its_namespace, None) or after.of(release.owner(item)).get(item.component)


def _fate(release, item):
    successor = _successor(release, item)
    return "went" if not successor else "changed" if successor.key == item.key else "moved"


def _by_its_author(release, item):
    owner, successor = release.owner(item), _successor(release, item)
    work, since = successor and successor.work, release.memory.since[item.key]
    answers = release.asked(successor.tenant if successor else owner, item.component)
    return work != item.work and any(index > since and asked == work for index, asked in answers)


def _with_its_tenant(release, item):
    platform, owner = release.platform, release.owner(item)
    if not platform:
        return False
    if release.origin and item.tenant not in release.origin.tenants and not platform.is_removed(item.tenant):
        # The previous environment removed it, and its files have come back since.
        passed = (
            release.history[release.platform_index(branch)] for branch in release.origin_memory.branches
        )
        own = release.platform_index(release.before)
        return any(sources.index > own and sources.is_removed(item.tenant) for sources in passed)
    if not platform.is_removed(item.tenant):
        return False
    # A tenant that took over the namespace and the component was only renamed.
    return owner == item.tenant or bool(platform.asks(owner, item.component, release.env) - {item.work})


def _by_a_rollback(release, item):
    command = release.command
    if command.verb != "rollback" or item.lifecycle == RUN or not command.covers(item.tenant, item.component):
        return False
    earlier = release.memory.branches
    if item.lifecycle == VOLUME:
        return item.tenant not in release.after.tenants and any(item.tenant not in b.tenants for b in earlier)
    successor = _successor(release, item)
    return any(successor.key in b.items if successor else item.key not in b.items for b in earlier)


def _by_a_stated_move(release, item):
    successor = _successor(release, item)
    if item.lifecycle == RUN or not (successor and release.platform) or successor.namespace != item.namespace:
        return False
    moves = ((cluster.moved_from, cluster.server) for cluster in release.platform.clusters)
    return any((url(old), url(new)) == (item.server, successor.server) for old, new in moves)


def _was_asked_for(release, item):
    command, tenant, name = release.command, item.tenant, item.component
    if any(_successor(release, old) is item and old.work == item.work for old in release.losses):
        return True  # It moved, and that has a cause.
    if command.verb == "rollback":
        earlier = (b.items.get(item.key) or b.of(tenant).get(name) for b in release.memory.branches)
        was_published = any(old and old.work == item.work for old in earlier)
        return item.lifecycle != RUN and command.covers(tenant, name) and was_published
    if command.verb == "promote" and item.lifecycle == SERVICE and name in release.origin.of(tenant):
        return command.covers(tenant, name) and release.origin.work(tenant)[name] == item.work
    return any(work == item.work for _, work in release.asked(tenant, name))


def _rides_along(release, item):
    """Whether a version is back, although its source is as it was, and nobody named it."""
    command, tenant, name = release.command, item.tenant, item.component
    since = release.memory.rolled_back.get((tenant, name, item.work))
    if since is None or (command.component and command.verb != "rollback"):
        return False
    newest = max((sources.index for sources in release.offered(tenant, name)), default=release.memory.reach)
    versions = [
        frozenset(file.document for file in sources.files_of(release.name_in(sources, tenant), name).values())
        for sources in release.history[: max(since, newest) + 1]
    ]
    # A second rollback may reach an older commit that happens to have the same version.
    had_it_before = [version for version, _ in groupby(versions[: since + 1])].count(versions[since]) > 1
    return len(set(versions[since:])) == 1 and not (command.verb == "rollback" and had_it_before)


def _check_needs(release, run, old):
    """Checks that a run has all that it names, and that its queue is the one that admitted it."""
    objects = release.after.objects
    needs = [
        (None, "Namespace", run.namespace),
        (run.namespace, "LocalQueue", run.label(QUEUE)),
        (None, "WorkloadPriorityClass", run.label(PRIORITY)),
    ]
    for namespace, kind, name in needs:
        require((run.server, namespace, kind, name) in objects, f"a run lacks its {kind}", run)
    queue = _cluster_queue(release.after, run)
    require(queue, "a run lacks its ClusterQueue", run)
    flavors = [flavor["name"] for group in queue["spec"]["resourceGroups"] for flavor in group["flavors"]]
    hardware = run.label("gpuplane.dev/hardware")
    require(any(name.startswith(f"{hardware}.") for name in flavors), "a run lacks its hardware", run)
    if old and old.blob == run.blob:
        name = _cluster_queue(release.before, old)["metadata"]["name"]
        require(queue["metadata"]["name"] == name, "a run lacks its ClusterQueue", run)
    if run.work.mounts:
        require((run.server, run.namespace, "data") in release.after.items, "a run lacks its volume", run)


def _cluster_queue(branch, run):
    name = branch.objects[run.server, run.namespace, "LocalQueue", run.label(QUEUE)]["spec"]["clusterQueue"]
    return branch.objects.get((run.server, None, "ClusterQueue", name))
