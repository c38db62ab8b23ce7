"""Chooses the moves of a history at random.

Moves come in short stories, as the rare faults need several in the right order. Stories overlap, and most
mistakes are put right a little later, so that a history does not stay stuck.
"""

from random import Random

from tests.release.histories.documents import DAMAGE, ENVS, LIFECYCLES, RUN, SERVICE, TENANTS
from tests.release.histories.sources import tenant_file

_RUNS, _SERVICES = ([name for name in LIFECYCLES if LIFECYCLES[name] == kind] for kind in (RUN, SERVICE))


class Chance:
    def __init__(self, seed):
        self._random = Random(seed)
        self._sources = None

    def start(self):
        return self._pick(busy=6, serving=3, unpublished=1)

    def moves(self, player):
        """Yields moves without end. They depend on the seed and the sources, and never on what gpuplane did."""
        stories, weights = zip(*_STORIES.items(), strict=True)
        going = []
        while True:
            self._sources = player.sources
            if not going or (len(going) < 3 and self._often(0.3)):
                going.append(self._random.choices(stories, weights)[0](self))
            story = self._one(going)
            if move := next(story, None):
                yield move
            else:
                going.remove(story)

    def _one(self, values):
        return self._random.choice(sorted(values) if isinstance(values, set | dict) else values)

    def _pick(self, **weights):
        return self._random.choices(list(weights), list(weights.values()))[0]

    def _often(self, probability):
        return self._random.random() < probability

    def _tenant(self):
        return self._one(self._sources.folders or TENANTS)

    def _free_name(self):
        return self._one(set(TENANTS) - self._sources.folders.keys() or TENANTS)

    def _component(self, tenant):
        return self._one(
            {file.document.name for file in self._sources.components(tenant).values()} or LIFECYCLES
        )

    def _component_file(self, tenant):
        return self._one(self._sources.components(tenant) or [tenant_file(tenant)])

    def _write(self, tenant, component=None):
        name = component or self._pick(train=4, tune=2, chat=4, embed=1, data=1)
        gpus = f" {self._one((1, 1, 2, 4))}" if name in _RUNS else ""
        return f"write {tenant} {name} {self._random.randint(1, 3)}{gpus}"

    def _publish(self):
        return "publish resume" if self._often(0.3) else "publish"

    def _ship(self, probability=0.2):
        """Publishes, and sometimes promotes."""
        if self._often(probability):
            yield self._publish()
            for env in ENVS[1:]:
                if not self._often(0.35):
                    return
                yield f"promote {env}" + self._one(("", "", "", " platform"))

    def _risk(self, move, *, undone=0.8, otherwise=None):
        """Makes a move that may be refused, lets another team work meanwhile, and mostly takes it back."""
        index = self._sources.index + 1
        yield move
        if self._sources.index < index:
            return
        if self._often(0.7):
            yield self._write(self._tenant())
        yield from self._ship(0.65)
        if self._often(0.08):
            yield from (
                "publish resume",
                "promote staging",
                f"rollback {self._one(ENVS[:2])}",
                "promote staging",
            )
        if self._often(undone):
            yield otherwise if otherwise and self._often(0.4) else f"revert {self._sources.index - index}"
            yield from self._ship()

    def daily_work(self):
        for _ in range(self._random.randint(3, 7)):
            tenant = self._tenant()
            component = self._component(tenant)
            moves = {
                self._write(tenant): 12,
                f"stop {tenant} {component}": 1,
                f"leave {tenant} {component} {self._one(ENVS)}": 1,
                f"delete {self._component_file(tenant)}": 1.5,
                f"low-priority {tenant} {self._one(_RUNS)}": 1,
                f"mount {tenant} {self._one(_RUNS)}": 0.5,
                f"quota {tenant} {self._one((3, 8, 8))}": 1,
                f"templates {self._one((1, 2))}": 1,
                f"notes {self._sources.index}": 0.5,
                f"repair {tenant}": 3,
                f"revert {self._random.randrange(4)}": 1,
            }
            yield self._pick(**moves)
        yield from self._ship()

    def release(self):
        env, later, tenant = self._one(ENVS), self._one(("staging", "staging", "prod")), self._tenant()
        moves = {
            self._publish(): 2,
            f"publish {self._random.randint(1, 4)}": 1,
            f"publish-one {tenant} {self._component(tenant)}": 1.5,
            f"promote {later}": 2,
            f"promote {later} platform": 1,
            f"promote {later} {tenant}": 2,
            f"promote-one {later} {tenant} {self._component(tenant)}": 3,
            f"rollback {env}": 1.5,
            f"rollback {env} {tenant}": 1,
            f"rollback-one {env} {tenant} {self._component(tenant)}": 1,
        }
        yield self._pick(**moves)

    def bad_version(self):
        """A service is rolled back, and then a teammate's change takes the same way."""
        tenant, service, env = (
            self._tenant(),
            self._pick(chat=4, embed=1),
            self._pick(dev=3, staging=4, prod=1),
        )
        way = ENVS[1 : ENVS.index(env) + 1]
        yield self._write(tenant, service)
        yield "publish resume"
        yield from (f"promote {later}" for later in way)
        yield self._one(
            (f"rollback {env}", f"rollback {env} {tenant}", f"rollback-one {env} {tenant} {service}")
        )
        yield self._write(tenant, self._one((*_RUNS, *_RUNS, *_SERVICES)))
        yield self._one(("publish", "publish resume"))
        yield from (
            self._one((f"promote {later}", f"promote {later} {tenant}")) for later in way or ENVS[1:2]
        )
        if self._often(0.3):
            yield f"promote-one {env} {tenant} {service}" if way else f"publish-one {tenant} {service}"

    def one_component(self):
        """Several components change, and only one of them goes ahead."""
        tenant = self._tenant()
        moves = [self._write(tenant) for _ in range(self._random.randint(2, 3))]
        if self._often(0.3):
            name = self._component(tenant)
            moves.append(self._one((f"stop {tenant} {name}", f"delete tenants/{tenant}/{name}.yaml")))
        yield from moves
        yield "publish resume"
        component = self._one([name for name in LIFECYCLES if any(name in move for move in moves)])
        yield f"promote-one staging {tenant} {component}"
        yield self._write(tenant)
        follow_ups = {
            f"promote-one prod {tenant} {component}": 2,
            f"rollback-one {self._one(ENVS[:2])} {tenant} {component}": 3,
            f"rollback staging{self._one(('', f' {tenant}'))}": 2,
            f"promote {self._one(ENVS[1:])}": 2,
        }
        yield self._pick(**follow_ups)

    def component_mistake(self):
        tenant = self._tenant()
        path, component = self._component_file(tenant), self._component(tenant)
        name = path.rpartition("/")[2]
        moves = {
            f"damage {path} {self._one(DAMAGE)}": 5,
            f"move {path} {path}{self._one(('.bak', '.bak', '.txt', '.orig'))}": 3,
            f"move {path} {path.rpartition('.')[0]}{self._one(('', '.yml'))}": 1,
            f"move {path} tenants/{tenant}/old/{name}": 1,
            f"move {path} tenants/{self._one(TENANTS)}/{name}": 2,
            f"forbidden-image {tenant} {self._one((*_RUNS, *_SERVICES)) if component == 'data' else component}": 2,
        }
        yield from self._risk(self._pick(**moves), otherwise=f"repair {tenant}")

    def folder_mistake(self):
        tenant, other = self._tenant(), self._tenant()
        own, folder = tenant_file(tenant), f"tenants/{tenant}"
        files = sorted(self._sources.folders.get(tenant, [own]))
        moves = {
            f"move {own} {folder}/{self._one(('tenant.yml', 'tenant.yml', 'tenant.yaml.bak', 'old/tenant.yaml'))}": 3,
            f"delete {own}": 2,
            f"damage {own} {self._one(DAMAGE)}": 2,
            f"move {folder} tenants/{other}/{tenant}": 2,
            f"move {folder} tenants/{self._free_name()}": 1,
            f"delete {' '.join(path for path in files if path != own)}": 1,
            f"delete {' '.join(self._random.sample(files, (len(files) + 1) // 2))}": 2,
        }
        yield from self._risk(self._pick(**moves), undone=0.9, otherwise=f"repair {tenant}")

    def platform_mistake(self):
        path = self._one(self._sources.platform_files)
        moves = {
            f"damage {path} {self._one(DAMAGE)}": 3,
            f"delete {path}": 2,
            f"move {path} {path}.bak": 2,
            f"move {path} {path.replace('.yaml', '.yml')}": 1,
            f"delete {self._one(('platform', 'environments'))}": 0.5,
            "nodes 0": 1.5,
        }
        yield from self._risk(self._pick(**moves), undone=1, otherwise="first-platform")

    def tenant_change(self):
        tenant, name = self._tenant(), self._free_name()
        moves = {
            f"delete tenants/{tenant}": 3,
            f"add-tenant {name} {self._random.randint(1, 3)}": 3,
            f"add-tenant {name} 3 {self._one(TENANTS)}": 1,
            f"rename-tenant {tenant} {name}": 1.5,
            f"rename-with-namespaces {tenant} {name}": 2,
            f"rename-with-queues {tenant} {name}": 3,
            f"namespaces {tenant} {self._one((tenant, 'other', 'other', name))}": 2,
        }
        yield from self._risk(self._pick(**moves), undone=0.6)

    def platform_change(self):
        if self._often(0.3):
            yield "stop-all " + " ".join(_RUNS if self._often(0.7) else LIFECYCLES)
            yield from self._ship()
        server, hardware = self._one(("one", "two", "two")), self._one(("h100", "h200", "h200"))
        moves = {
            f"rename-cluster {self._one(('main', 'east', 'east'))}": 2,
            f"server {server}": 2,
            f"stated-move {server}": 3,
            f"rename-hardware {hardware}": 1.5,
            f"rename-hardware {hardware} {self._tenant()}": 0.5,
            f"relabel-hardware {self._one(('red', 'blue', 'blue'))}": 1,
            "move-hardware": 1.5,
            "remove-low-priority": 1.5,
        }
        yield from self._risk(self._pick(**moves), otherwise="first-platform")

    def two_changes(self):
        """Two changes that each pass alone are merged one after the other."""
        tenant, run, name = self._tenant(), self._one(_RUNS), self._free_name()
        pairs = [
            [f"write {tenant} {run} 2 4", f"quota {tenant} 3"],
            [f"low-priority {tenant} train", "remove-low-priority"],
            [f"mount {tenant} train", f"delete tenants/{tenant}/data.yaml"],
            [f"add-tenant {name} 3", "rename-hardware h200"],
            [f"write {tenant} tune 1 1", f"delete tenants/{tenant}"],
            [f"write {tenant} embed 1", f"rename-with-namespaces {tenant} {name}"],
            [self._write(tenant), self._write(self._tenant())],
        ]
        first, second = self._random.sample(self._one(pairs), 2)
        base = self._sources.index
        yield first
        yield from self._ship(0.3)
        yield from self._risk(f"merge {self._sources.index - base} {second}", undone=0.6)


_STORIES = {
    Chance.daily_work: 45,
    Chance.release: 10,
    Chance.bad_version: 4,
    Chance.one_component: 4,
    Chance.component_mistake: 8,
    Chance.folder_mistake: 6,
    Chance.platform_mistake: 3,
    Chance.tenant_change: 10,
    Chance.platform_change: 7,
    Chance.two_changes: 5,
}
