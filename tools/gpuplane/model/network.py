"""Turns egress targets and DNS into the rules of a NetworkPolicy."""

from ipaddress import ip_network

from gpuplane.model import labels
from gpuplane.model.clouds.distributions import dns_target
from gpuplane.model.platform import Cluster
from gpuplane.model.values import Json, dig


def is_inside(part: str, whole: str) -> bool:
    """Returns whether one network is a strictly smaller part of another, as an `except` must be of its `cidr`."""
    inner, outer = ip_network(part), ip_network(whole)
    return inner.version == outer.version and inner.prefixlen > outer.prefixlen and inner.overlaps(outer)


def namespace_of(peer: Json) -> str:
    """Returns the namespace that a NetworkPolicy peer selects by name, or ""."""
    return str(dig(peer, ("namespaceSelector", "matchLabels", labels.NAMESPACE_NAME), ""))


def egress_rule(target: Json, protocols: tuple[str, ...] = ("TCP",)) -> Json:
    peers: list[Json] = []
    if "namespace" in target:
        peers.append({"namespaceSelector": {"matchLabels": {labels.NAMESPACE_NAME: target["namespace"]}}})
    for cidr in target.get("cidrs", ()):
        closed = [part for part in target.get("except", ()) if is_inside(part, cidr)]
        peers.append({"ipBlock": {"cidr": cidr} | ({"except": closed} if closed else {})})
    numbers = target.get("ports", ())
    ports = [{"port": number, "protocol": protocol} for number in numbers for protocol in protocols]
    return {"to": peers} | ({"ports": ports} if ports else {})


def dns_rule(cluster: Cluster) -> Json:
    return egress_rule(dns_target(cluster), ("UDP", "TCP"))
