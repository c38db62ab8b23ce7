"""Tells fixed pools from those whose nodes may be added on demand.

With a topology, Kueue admits work only onto nodes that exist, so an autoscaler would never be asked for more.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from gpuplane.importing.nodes import whole_amount
from gpuplane.importing.offers import Pool
from gpuplane.importing.queues import QuotaOwner

_OF_AUTOSCALERS = (
    "karpenter.",
    "cluster-autoscaler.kubernetes.io/",
    "autoscaling.gke.io/",
    "cloud.google.com/gke-nap",
)
_OF_CLOUDS = ("cloud.google.com/", "eks.amazonaws.com/", "k8s.amazonaws.com/", "kubernetes.azure.com/")
_INSTANCE_TYPE = "instance-type"


@dataclass(frozen=True)
class Sign:
    """Why a pool may not be fixed."""

    reason: str
    is_clear: bool = True
    """False where a fixed pool could look the same."""


def flavors_with_checks(queues: Sequence[QuotaOwner]) -> set[str]:
    """Returns the flavors to which a queue applies an admission check, such as a ProvisioningRequest."""
    found: set[str] = set()
    for queue in queues:
        if queue.item is None:
            continue
        spec = queue.item.spec
        found.update(queue.quotas if spec["admissionChecks"].value else ())
        for check in spec["admissionChecksStrategy"]["admissionChecks"].items():
            found.update([name.text() for name in check["onFlavors"].items()] or queue.quotas)
    return found


def sign_of_autoscaling(pool: Pool, checked: set[str], has_nodes: bool) -> Sign | None:
    """Returns why a pool may not be fixed, or None if it is taken as fixed.

    `checked` is from `flavors_with_checks`, and `has_nodes` says whether the input has any Node.
    """
    if any(offer.flavor in checked for offer in pool.offers):
        return Sign("its flavor has an admission check")
    keys = set(pool.labels)
    for node in pool.nodes:
        keys.update(node.labels, node.item.root["metadata"]["annotations"].entries())
    if signs := sorted(key for key in keys if key.startswith(_OF_AUTOSCALERS)):
        return Sign(f"its nodes have {signs[0]}")
    rented = sorted(key for key in keys if key.startswith(_OF_CLOUDS) or key.endswith(_INSTANCE_TYPE))
    if not has_nodes:
        return Sign(f"its nodes have {rented[0]}, and none of them was seen", False) if rented else None
    if not pool.nodes:
        return Sign("the cluster has none of its nodes now")
    for offer in pool.offers:
        quota = sum(own[offer.main].nominal for own in offer.quotas if offer.main in own)
        if quota > whole_amount(pool.nodes, offer.main):
            return Sign("its Nodes do not cover its quota", bool(rented))
    return None
