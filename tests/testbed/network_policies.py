"""What NetworkPolicies allow, worked out from their selectors, since the testbed has no network plugin."""

from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network


@dataclass(frozen=True)
class Endpoint:
    """A pod, or without a namespace an address outside the cluster."""

    namespace: str | None = None
    labels: dict = field(default_factory=dict)
    address: str = "10.244.0.7"


def allowed(objects, source, target, port, protocol="TCP"):
    """Whether the policies among `objects` let `source` open a connection to that port of `target`."""
    namespaces = {o["metadata"]["name"]: o["metadata"]["labels"] for o in objects if o["kind"] == "Namespace"}

    def is_peer(peer, home, other):
        if "ipBlock" in peer:
            return _in_block(peer["ipBlock"], other.address)
        if other.namespace is None:
            return False
        if "namespaceSelector" in peer:
            labels = namespaces.get(other.namespace, {}) | {"kubernetes.io/metadata.name": other.namespace}
            in_namespace = _selects(peer["namespaceSelector"], labels)
        else:
            in_namespace = other.namespace == home
        return in_namespace and _selects(peer.get("podSelector", {}), other.labels)

    def lets_through(own, other, direction, peers):
        specs = [
            obj["spec"]
            for obj in objects
            if obj["kind"] == "NetworkPolicy"
            and obj["metadata"]["namespace"] == own.namespace
            and direction in _directions(obj["spec"])
            and _selects(obj["spec"].get("podSelector", {}), own.labels)
        ]
        return not specs or any(
            (not rule.get("ports") or any(_covers(entry, port, protocol) for entry in rule["ports"]))
            and (not rule.get(peers) or any(is_peer(peer, own.namespace, other) for peer in rule[peers]))
            for spec in specs
            for rule in spec.get(direction.lower(), [])
        )

    return lets_through(source, target, "Egress", "to") and lets_through(target, source, "Ingress", "from")


def _directions(spec):
    return spec.get("policyTypes") or (["Ingress", "Egress"] if spec.get("egress") else ["Ingress"])


def _covers(entry, port, protocol):
    in_range = "port" not in entry or entry["port"] <= port <= entry.get("endPort", entry["port"])
    return in_range and entry.get("protocol", "TCP") == protocol


def _in_block(block, address):
    inside = [ip_address(address) in ip_network(cidr) for cidr in [block["cidr"], *block.get("except", [])]]
    return inside[0] and not any(inside[1:])


def _selects(selector, labels):
    def meets(expression):
        value, values = labels.get(expression["key"]), expression.get("values", [])
        return {
            "In": value in values,
            "NotIn": value not in values,
            "Exists": value is not None,
            "DoesNotExist": value is None,
        }[expression["operator"]]

    has_labels = selector.get("matchLabels", {}).items() <= labels.items()
    return has_labels and all(map(meets, selector.get("matchExpressions", [])))
