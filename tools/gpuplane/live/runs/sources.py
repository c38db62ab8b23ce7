"""Finds where to write a field of a Component, so that only one of its environments changes."""

from gpuplane.model.components import Component
from gpuplane.model.findings import KeyPath
from gpuplane.model.values import dig


def field_path(source: Component, field: str) -> KeyPath:
    """Returns a path under `perEnv` if the Component is in other environments too, or has the field there."""
    envs, here = source.written["env"], ("perEnv", source.env, field)
    has_others = not isinstance(envs, str) and len(envs) > 1
    return ("spec", *here) if has_others or dig(source.written, here) is not None else ("spec", field)
