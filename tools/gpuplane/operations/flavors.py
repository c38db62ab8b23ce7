"""Carrying the names of published flavors into a new build."""

from gpuplane.compile.flavors import with_flavor_names
from gpuplane.compile.queues import queues_path
from gpuplane.load.published import read_manifest
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.platform import Environment, Platform
from gpuplane.model.release import Published
from gpuplane.model.tree import is_file


def as_published(
    env: Environment, platform: Platform, catalogue: Catalogue, published: Published | None
) -> Environment:
    if published is None:
        return env
    objects = {}
    for cluster in published.release.clusters:
        path = queues_path(cluster)
        if is_file(published.tree, path):
            objects[cluster] = read_manifest(env.name, path, published.tree.read(path), catalogue).objects
    return with_flavor_names(env, platform, objects)
