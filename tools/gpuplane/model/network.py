"""Egress targets and DNS, as the rules of a NetworkPolicy."""

from ipaddress import ip_network

from gpuplane.model import labels
from gpuplane.model.platform import Cluster
from gpuplane.model.values import Json, dig


def is_inside(part: str, whole: str) -> bool:
    """The API server wants each `except` to be strictly smaller than its `cidr`."""
    inner, outer = ip_network(part), ip_network(whole)
    return inner.version == outer.version and inner.prefixlen > outer.prefixlen and inner.overlaps(outer)


def namespace_of(peer: Json) -> str:
    return str(dig(peer, ("namespaceSelector", "matchLabels", labels.NAMESPACE_NAME), ""))


def egress_rule(target: Json, protocols: tuple[str, ...] = ("TCP",)) -> Json:
    peers: list[Json] = []
    if "namespace" in target:
        peers.append({"namespaceSelector": {"matchLabels": {labels.NAMESPACE_NAME: target["namespace"]}}})
    for cidr in target.get("cidrs", ()):
        closed = [part for part in target.get("except", ()) if is_inside(part, cidr)]
        peers.append({"ipBlock": {"cidr": cidr} | ({"except": closed} if closed else {})})
    ports = [
        {"port": port, "protocol": protocol} for port in target.get("ports", ()) for protocol in protocols
    ]
    return {"to": peers} | ({"ports": ports} if ports else {})


def dns_rule(cluster: Cluster) -> Json:
    return egress_rule(dns_target(cluster), ("UDP", "TCP"))


def dns_target(cluster: Cluster) -> Json:
    """Policies see the DNS pods' own port, which on OpenShift is not the Service's."""
    if cluster.distribution == "openshift":
        return {"namespace": "openshift-dns", "ports": [53, 5353]} | cluster.dns
    return {"namespace": "kube-system", "ports": [53]} | cluster.dns
