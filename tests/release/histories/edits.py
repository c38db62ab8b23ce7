"""What people do to the sources, on purpose and by mistake. Each edit changes a map of paths to files.

An edit raises LookupError if it cannot be made, as when its file is not there.
"""

from dataclasses import replace

from tests.release.histories.documents import (
    ENVS,
    Cluster,
    Component,
    Environment,
    File,
    Notes,
    Template,
    Tenant,
    Work,
)
from tests.release.histories.sources import (
    CLUSTER,
    FIRST_PLATFORM,
    HARDWARE,
    PLATFORM,
    SECOND_CLUSTER,
    TEMPLATES,
    Sources,
    is_read,
    tenant_file,
)

EDITS = {}
"""Each edit, by the word that stands for it in a history."""


def edit(function):
    EDITS[function.__name__.replace("_", "-")] = function
    return function


def _change(files, path, **fields):
    if files[path].damage:
        raise LookupError(path)
    files[path] = File(replace(files[path].document, **fields))


def _paths(files, kind):
    return [path for path, file in files.items() if isinstance(file.document, kind) and not file.damage]


def _path_of(files, tenant, component):
    found = Sources(files).files_of(tenant, component)
    return sorted(path for path, file in found.items() if is_read(path, file))[0]


def _change_work(files, tenant, component, **fields):
    path = _path_of(files, tenant, component)
    _change(files, path, work=replace(files[path].document.work, **fields))


def _below(files, path):
    """The paths of a file, or of the files in a folder."""
    if not (found := [other for other in files if f"{other}/".startswith(f"{path}/")]):
        raise LookupError(path)
    return found


# What teams do to their components.


@edit
def write(files, tenant, component, version, gpus=1):
    """Adds a component, or writes it anew in place of whatever files it had."""
    sources = Sources(dict(files))
    if tenant not in sources.folders:
        raise LookupError(tenant)
    for path in sources.files_of(tenant, component):
        del files[path]
    files[f"tenants/{tenant}/{component}.yaml"] = File(Component(component, Work(version, gpus)))


@edit
def low_priority(files, tenant, run):
    _change_work(files, tenant, run, low_priority=True)


@edit
def mount(files, tenant, run):
    _change_work(files, tenant, run, mounts=True)


@edit
def forbidden_image(files, tenant, component):
    _change_work(files, tenant, component, forbidden=True)


@edit
def stop(files, tenant, component):
    _change(files, _path_of(files, tenant, component), stopped=True)


@edit
def leave(files, tenant, component, env):
    """Takes one environment out of a component's `env`."""
    _change(files, _path_of(files, tenant, component), envs=tuple(other for other in ENVS if other != env))


@edit
def stop_all(files, *components):
    for path in _paths(files, Component):
        if files[path].document.name in components:
            _change(files, path, stopped=True)


# What anyone can do to a file or a folder.


@edit
def delete(files, *paths):
    for path in paths:
        for found in _below(files, path):
            del files[found]


@edit
def move(files, old, new):
    moved = {new + path.removeprefix(old): files.pop(path) for path in _below(files, old)}
    if moved.keys() & files.keys():
        raise LookupError(new)
    files |= moved


@edit
def damage(files, path, how):
    files[path] = replace(files[path], damage=how)


@edit
def repair(files, tenant):
    """Puts a tenant's files back where they are read, and takes the faults out of them."""
    sources = Sources(dict(files))
    for path, file in sources.tenant_files.items():
        if file.document.name == tenant and not path.startswith(f"tenants/{tenant}/"):
            move(files, path.rpartition("/")[0], f"tenants/{tenant}")
    for path, file in Sources(dict(files)).folders[tenant].items():
        document = file.document
        if isinstance(document, Component) and (not is_read(path, file) or document.work.forbidden):
            del files[path]
            document = replace(document, work=replace(document.work, forbidden=False))
            files[f"tenants/{tenant}/{document.name}.yaml"] = File(document)
        elif isinstance(document, Tenant) and document.name == tenant:
            del files[path]
            files[tenant_file(tenant)] = File(document)
    files.setdefault(tenant_file(tenant), File(Tenant(tenant)))
    _change(files, tenant_file(tenant), hardware=files[HARDWARE].document.name)


@edit
def notes(files, edition):
    files["README.md"] = File(Notes(edition))


# What the platform team does to tenants.


@edit
def add_tenant(files, tenant, team, *adopts):
    if tenant in Sources(files).folders:
        raise LookupError(tenant)
    hardware = files[HARDWARE].document.name
    files[tenant_file(tenant)] = File(Tenant(tenant, team, 8, hardware, *adopts))
    write(files, tenant, "chat", 1)


@edit
def quota(files, tenant, gpus):
    _change(files, tenant_file(tenant), quota=gpus)


@edit
def namespaces(files, tenant, name):
    _change(files, tenant_file(tenant), namespaces_of=name)


@edit
def rename_tenant(files, old, new):
    """Renames a tenant, and keeps neither its namespaces nor its queues."""
    if new in Sources(files).folders:
        raise LookupError(new)
    move(files, f"tenants/{old}", f"tenants/{new}")
    _change(files, tenant_file(new), name=new, namespaces_of=None, queues_of=None)


@edit
def rename_with_namespaces(files, old, new):
    tenant = files[tenant_file(old)].document
    rename_tenant(files, old, new)
    _change(files, tenant_file(new), namespaces_of=tenant.namespaces_of or old)


@edit
def rename_with_queues(files, old, new):
    tenant = files[tenant_file(old)].document
    rename_with_namespaces(files, old, new)
    _change(files, tenant_file(new), queues_of=tenant.queues_of or old)


# What the platform team does to the platform.


def _list_clusters(files):
    clusters = tuple(sorted(files[path].document.name for path in _paths(files, Cluster)))
    for path in _paths(files, Environment):
        _change(files, path, clusters=clusters)


@edit
def rename_cluster(files, name):
    _change(files, CLUSTER, name=name)
    _list_clusters(files)


@edit
def server(files, name):
    _change(files, CLUSTER, server=name, moved_from=None)


@edit
def stated_move(files, name):
    if name == (old := files[CLUSTER].document.server):
        raise LookupError(name)
    _change(files, CLUSTER, server=name, moved_from=old)


@edit
def nodes(files, count):
    _change(files, CLUSTER, nodes=count)


@edit
def rename_hardware(files, name, *forgotten):
    """Renames the hardware everywhere, except in the quota of the tenants that are forgotten."""
    _change(files, HARDWARE, name=name)
    for path in [*_paths(files, Cluster), *_paths(files, Tenant)]:
        if files[path].document.hardware and files[path].document.name not in forgotten:
            _change(files, path, hardware=name)


@edit
def relabel_hardware(files, pool):
    _change(files, HARDWARE, pool=pool)


@edit
def move_hardware(files):
    """Moves all nodes from one of two clusters to the other."""
    files.setdefault(SECOND_CLUSTER, File(Cluster("second", "far", None)))
    first, second = (files[path].document.hardware for path in (CLUSTER, SECOND_CLUSTER))
    _change(files, CLUSTER, hardware=second)
    _change(files, SECOND_CLUSTER, hardware=first)
    _list_clusters(files)


@edit
def remove_low_priority(files):
    _change(files, PLATFORM, has_low_priority=False)


@edit
def templates(files, mark):
    files |= dict.fromkeys(TEMPLATES, File(Template(mark)))


@edit
def first_platform(files):
    """Puts the platform back as it began."""
    for path in Sources(files).platform_files:
        del files[path]
    files |= FIRST_PLATFORM
    rename_hardware(files, files[HARDWARE].document.name)


def merged(base, ours, theirs):
    """Merges two changes file by file. Raises LookupError if both changed one file."""
    result = dict(ours)
    for path in sorted(base.keys() | theirs.keys()):
        if (new := theirs.get(path)) != base.get(path):
            if ours.get(path) not in (base.get(path), new):
                raise LookupError(path)
            result[path] = new
    return {path: file for path, file in result.items() if file}
