"""One release command with what it did, and what the oracle remembers of an environment."""

from dataclasses import dataclass, field
from functools import cached_property

from tests.release.histories.branch import Branch
from tests.release.histories.documents import PREVIOUS, RUN, SERVICE, VOLUME, File, Notes
from tests.release.histories.repository import Outcome
from tests.release.histories.sources import Sources, tenant_file


class Fault(AssertionError):
    """A broken promise. `kind` is the same for all faults of one sort."""

    def __init__(self, kind, details):
        super().__init__(f"{kind}: {details}")
        self.kind = kind


def require(condition, kind, details=""):
    if not condition:
        raise Fault(kind, details)


@dataclass(frozen=True)
class Command:
    verb: str
    env: str
    tenant: str | None = None
    component: str | None = None
    only_platform: bool = False
    resume: bool = False
    index: int | None = None
    """For `publish`, the place of its commit in the history."""

    def covers(self, tenant, component=None):
        """Whether it asks for a tenant's components, or for this one."""
        return (
            not self.only_platform and self.tenant in (None, tenant) and self.component in (None, component)
        )

    @property
    def kind(self):
        if self.component or self.tenant:
            return f"{self.verb} {'T/C' if self.component else '--tenant'}"
        return self.verb + " --platform" * self.only_platform + " --resume" * self.resume

    def arguments(self, history):
        part = ["--tenant", self.tenant] if self.tenant else ["--platform"] * self.only_platform
        part = [f"{self.tenant}/{self.component}"] if self.component else part
        ref = ["--ref", history[self.index].commit] if self.verb == "publish" else []
        return [self.verb, self.env, *part, *ref, *["--resume"] * self.resume]


@dataclass
class Memory:
    """What has happened in one environment. Commits are given by their place in the history."""

    branches: list = field(default_factory=list)
    """Its releases so far."""
    reach: int = -1
    """The newest commit that was offered to it."""
    current_at: int | None = None
    """The commit that it runs with nothing left out, if there is one."""
    since: dict = field(default_factory=dict)
    """By the key of each published item, the commit that brought it."""
    newest: dict = field(default_factory=dict)
    """By tenant, the newest commit that it has had."""
    runs_at: dict = field(default_factory=dict)
    """By tenant, the newest commit that has changed its runs."""
    paused: set = field(default_factory=set)
    """The tenants whose publishing a rollback paused, and None for all."""
    pinned_until: dict = field(default_factory=dict)
    """By tenant, the commit before which a rollback, here or earlier on the way, may keep its runs and volumes."""
    rolled_back: dict = field(default_factory=dict)
    """By tenant, service and Work, the commit of each version that was rolled back."""
    singled_out: set = field(default_factory=set)
    """The components, with their tenants, that may come from another commit than their teammates'."""
    names: dict = field(default_factory=dict)
    """By tenant, the names that it had before."""
    went_back: set = field(default_factory=set)
    """The paths and Files of the platform that rollbacks undid. None stands for a file that was not there."""
    last_verb: str = ""
    """The command that made its last release."""


@dataclass(frozen=True)
class Release:
    """What one command did to its environment."""

    command: Command
    outcome: Outcome
    before: Branch
    after: Branch
    origin: Branch | None
    """For a promotion, the previous environment's branch."""
    history: list
    """The Sources of each commit of the main branch."""
    places: dict
    """Each commit's place in the history."""
    memories: dict

    @property
    def env(self):
        return self.command.env

    @property
    def memory(self):
        return self.memories[self.env]

    @property
    def origin_memory(self):
        return self.memories[PREVIOUS[self.env]]

    def index(self, commit):
        """A commit's place in the history, or -1 for none."""
        return self.places[commit] if commit else -1

    def platform_index(self, branch):
        return self.index(branch.release.get("platform"))

    def platform_of(self, branch):
        """The Sources of the platform that a branch runs, with the older files that it keeps."""
        sources = self.history[self.platform_index(branch)]
        files = dict(sources.files)
        for path, commit in branch.release.get("keptFiles", {}).items():
            files[path] = commit and self.history[self.index(commit)].files.get(path)
        for tenant in sources.folders.keys() - branch.tenants.keys():
            # It was left out, which is not the same as removed.
            files[tenant_file(tenant)] = File(Notes())
        return Sources({path: file for path, file in files.items() if file}, sources.index)

    @cached_property
    def platform(self):
        """The Sources whose platform the command asks for, or None if it asks for none, or for an older one."""
        command = self.command
        if command.tenant or command.verb == "rollback":
            return None
        if command.verb == "publish":
            return self.history[command.index]
        if self.platform_index(self.origin) < max(0, self.platform_index(self.before)):
            return None
        offered = self.platform_of(self.origin)
        if command.only_platform or not self.memory.went_back:
            return offered
        # The files that a rollback undid may stay out, for as long as nobody has edited them.
        own, files = self.platform_of(self.before).files, dict(offered.files)
        for path in self.after.release.get("keptFiles", ()):
            is_new_tenant = path.startswith("tenants/") and path not in own
            if (path, files.get(path)) in self.memory.went_back and not is_new_tenant:
                files[path] = own.get(path)
        return Sources({path: file for path, file in files.items() if file}, offered.index)

    def offered(self, tenant, component):
        """The Sources from which the command may take a component."""
        if self.command.verb == "rollback" or not self.command.covers(tenant, component):
            return []
        if self.command.verb == "publish":
            return [self.history[self.command.index]]
        return [self.history[self.index(commit)] for commit in self.origin.commits_of(tenant)]

    def asked(self, tenant, component):
        """Yields each answer that the offered Sources give on a component, with their place in the history."""
        for sources in self.offered(tenant, component):
            name = self.name_in(sources, tenant)
            # The previous environment's commit may be one in which the folder was away, if it came back empty.
            is_empty = self.origin and name not in sources.folders and not self.origin.of(tenant)
            for work in {None} if is_empty else sources.asks(name, component, self.env):
                yield sources.index, work

    def name_in(self, sources, tenant):
        """The name that a tenant has in some Sources. Those from before a rename have another."""
        if tenant in sources.folders or sources is self.platform:
            return tenant
        return next(
            (name for name in sorted(self.memory.names.get(tenant, ())) if name in sources.folders), tenant
        )

    def follow_renames(self):
        """Makes what is remembered of a renamed tenant hold under its new name too."""
        memory = self.memory
        pairs = set()
        for namespace, old in self.before.namespaces.items():
            pairs |= {(old, self.after.namespaces.get(namespace, old))}
            pairs |= {(old, self.platform.heir(old, namespace, self.env))} if self.platform else set()
        for tenant, names in self.origin_memory.names.items() if self.origin else ():
            memory.names[tenant] = memory.names.get(tenant, frozenset()) | names
        for old, new in sorted(pairs):
            if old == new:
                continue
            memory.names[new] = (
                memory.names.get(new, frozenset()) | memory.names.get(old, frozenset()) | {old}
            )
            memory.singled_out |= {(new, name) for tenant, name in memory.singled_out if tenant == old}
            memory.rolled_back |= {
                (new, *key[1:]): at for key, at in memory.rolled_back.items() if key[0] == old
            }
            memory.paused |= {new} if old in memory.paused else set()
            if old in memory.pinned_until:
                memory.pinned_until[new] = max(memory.pinned_until[old], memory.pinned_until.get(new, -1))

    def owner(self, item):
        """The tenant that has an item's namespace after the command, if all goes as asked."""
        return self.platform.heir(item.tenant, item.namespace, self.env) if self.platform else item.tenant

    @cached_property
    def losses(self):
        """The runs that went, moved or changed by a byte, and the services and volumes that went or moved."""
        pairs = ((item, self.after.items.get(key)) for key, item in self.before.items.items())
        return [old for old, new in pairs if not new or (old.lifecycle == RUN and new.blob != old.blob)]

    @cached_property
    def arrivals(self):
        """The items that are new in their place, or ask for something else than before."""
        pairs = ((self.before.items.get(key), item) for key, item in self.after.items.items())
        return [new for old, new in pairs if not old or old.work != new.work]

    def remember(self):
        """Adds this release to its environment's memory."""
        command, memory, before, after = self.command, self.memory, self.before, self.after
        has_moved = after is not before
        if command.verb == "publish":
            self._remember_publish()
        elif command.verb == "promote":
            self._remember_promotion()
        elif has_moved:
            self._remember_rollback()
        if not has_moved:
            return
        if command.component:
            memory.singled_out.add((command.tenant, command.component))
        for item in self.arrivals:
            matches = (index for index, work in self.asked(item.tenant, item.component) if work == item.work)
            memory.since[item.key] = min(matches, default=-1)
            memory.rolled_back.pop((item.tenant, item.component, item.work), None)
        for tenant in after.tenants:
            index = self.index(after.commit_of(tenant))
            memory.newest[tenant] = max(memory.newest.get(tenant, -1), index)
            if after.work(tenant, RUN) != before.work(tenant, RUN) and not command.component:
                memory.runs_at[tenant] = index
        if self.platform:
            # To remove a tenant's folder is to change the sources of its services.
            gone = set(filter(self.platform.is_removed, before.tenants.keys() - after.tenants.keys()))
            memory.rolled_back = {key: at for key, at in memory.rolled_back.items() if key[0] not in gone}
        memory.paused &= {None, *after.tenants}
        memory.branches.append(after)
        memory.last_verb = command.verb

    def _remember_publish(self):
        command, memory = self.command, self.memory
        memory.reach = max(memory.reach, command.index)
        if self.outcome.report.get("status") not in ("published", "unchanged"):
            return
        if command.component:
            memory.current_at = None
            return
        if command.resume:
            memory.paused.clear()
        sources = self.platform
        is_all = all(self.after.work(name) == sources.declared(name, self.env) for name in sources.folders)
        is_current = is_all and self.outcome.code == 0 and not memory.paused
        memory.current_at = command.index if is_current else None

    def _remember_promotion(self):
        memory, origin = self.memory, self.origin_memory
        memory.reach = max(memory.reach, origin.reach)
        memory.singled_out |= origin.singled_out
        for tenant, index in origin.pinned_until.items():
            memory.pinned_until[tenant] = max(memory.pinned_until.get(tenant, -1), index)

    def _remember_rollback(self):
        command, memory, before, after = self.command, self.memory, self.before, self.after
        memory.current_at = None
        old, new = (self.platform_of(branch).platform_part for branch in (before, after))
        memory.went_back |= {(path, old.get(path)) for path, _ in old.items() ^ new.items()}
        if self.env == "dev" and not command.component:
            memory.paused.add(command.tenant)
        for tenant in {*before.tenants, *after.tenants}:
            if command.tenant not in (None, tenant):
                continue
            was = max(map(self.index, before.commits_of(tenant)), default=self.platform_index(before))
            if not command.component:
                # A tenant that goes or comes back is pinned until the platform that did not expect that.
                until = was if tenant in after.tenants else self.platform_index(before)
                memory.pinned_until[tenant] = max(memory.pinned_until.get(tenant, -1), until)
            for name, item in before.of(tenant).items():
                now = after.items.get(item.key) or after.of(tenant).get(name)
                if item.lifecycle == SERVICE and (now and now.work) != item.work:
                    memory.rolled_back[tenant, name, item.work] = max(memory.since[item.key], 0)
            old, new = before.work(tenant, SERVICE, VOLUME), after.work(tenant, SERVICE, VOLUME)
            memory.singled_out |= {(tenant, name) for name, _ in old.items() ^ new.items()}
