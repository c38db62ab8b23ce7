"""Renders a Hardware's ResourceFlavor, with its Topology and its admission check if it has them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from gpuplane.compile.addons.openshift_ai import flavor_tolerations
from gpuplane.compile.objects import new_object
from gpuplane.model import labels
from gpuplane.model.clouds.provisioning import provisioned_tolerations, provisioning_class, request_settings
from gpuplane.model.objects import KUEUE, KUEUE_GROUP
from gpuplane.model.platform import Cluster, Environment, Hardware, Platform
from gpuplane.model.values import Json, short_hash

_FIXED_BY_TOPOLOGY = ("topologyName", "nodeLabels", "tolerations")
"""Immutable once a flavor has a topology. See Kueue's apis/kueue/v1beta2/resourceflavor_types.go."""


def shared_object(env: Environment, kind: str, name: str, **fields: Any) -> Json:
    """Returns a cluster-wide Kueue object that belongs to an environment, and to no tenant."""
    return new_object(KUEUE, kind, name, labels=labels.for_environment(env.name), **fields)


def flavor_objects(hardware: Hardware, env: Environment, cluster: Cluster) -> Iterator[Json]:
    """Yields the Kueue objects for one hardware in one cluster."""
    spec = _flavor_spec(hardware, env, cluster)
    if hardware.topology:
        levels = [{"nodeLabel": level.label} for level in hardware.topology.values()]
        yield shared_object(env, "Topology", spec["topologyName"], spec={"levels": levels})
    yield shared_object(env, "ResourceFlavor", env.flavor(hardware.name), spec=spec)
    if class_name := provisioning_class(hardware, cluster):
        check_name, kind = env.scoped(hardware.name), "ProvisioningRequestConfig"
        # A check can refer only to a name of up to 63 characters without a dot.
        # See Kueue's apis/kueue/v1beta2/admissioncheck_types.go.
        name = f"{check_name.replace('.', '-')[:54]}-{short_hash(check_name)}"
        yield shared_object(env, kind, name, spec=request_settings(hardware, class_name))
        check = {
            "controllerName": "kueue.x-k8s.io/provisioning-request",
            "parameters": {"apiGroup": KUEUE_GROUP, "kind": kind, "name": name},
        }
        yield shared_object(env, "AdmissionCheck", check_name, spec=check)


def with_flavor_names(
    env: Environment, platform: Platform, published: Mapping[str, Sequence[Json]]
) -> Environment:
    """Returns the environment with flavor names that can be applied over what each cluster has published.

    A flavor keeps its name for as long as it can, because admitted work stays charged to that name. Once it has a
    topology, the API server refuses some changes. Such a change makes a new flavor, with the next number in its name.
    """
    names, replaced = {}, set()
    for cluster in env.clusters:
        for body in published.get(cluster.name, ()):
            name = body["metadata"]["name"]
            hardware = name.partition(".")[0]
            if body["kind"] != "ResourceFlavor" or hardware not in cluster.nodes:
                continue
            old, new = body["spec"], _flavor_spec(platform.hardware[hardware], env, cluster)
            if "topologyName" in old and any(old.get(key) != new.get(key) for key in _FIXED_BY_TOPOLOGY):
                number = name.removeprefix(env.scoped(hardware)).lstrip(".")
                name = f"{env.scoped(hardware)}.{int(number) + 1 if number.isdecimal() else 2}"
                replaced.add(hardware)
            if name != env.scoped(hardware):
                names[hardware] = name
    return replace(env, flavor_names=names, replaced_flavors=frozenset(replaced))


def _flavor_spec(hardware: Hardware, env: Environment, cluster: Cluster) -> Json:
    # A Topology's levels are immutable (Kueue's apis/kueue/v1beta2/topology_types.go), so its name has their hash.
    digest = short_hash(" ".join(level.label for level in hardware.topology.values()))
    spec = {
        "nodeLabels": hardware.node_labels,
        "nodeTaints": hardware.taints,
        "tolerations": flavor_tolerations(hardware, cluster) + provisioned_tolerations(hardware, cluster),
        "topologyName": hardware.topology and f"{env.scoped(hardware.name)}.{digest}",
    }
    return {field: value for field, value in spec.items() if value}
