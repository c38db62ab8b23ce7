"""The rules about what the platform promises of its nodes."""

from functools import partial

from gpuplane.model.rules.rule import define

# fmt: off

_rule = partial(define, "Capacity")

OVER_CAPACITY = _rule("over-capacity", "Guarantees and spare that exceed a cluster's nodes",
    why="A guarantee is a promise that the GPUs exist, whatever the other tenants and environments are doing.",
    fix="Lower a quota or `spare`, or count more `nodes` in the Cluster once they are there.")
NODES_UNAVAILABLE = _rule("nodes-unavailable", "Guarantees that exceed the available nodes",
    why="Until the nodes under repair are back, admitted work may find no node.",
    fix="Lower `unavailable` as the nodes return. For a long repair, lower quotas.", warns=True)
OVER_PUBLISHED = _rule("over-published", "Published guarantees that add up to more than a cluster has",
    why="Environments that share a cluster are promoted one at a time, so quota that moved can be promised twice in "
        "between.",
    fix="Promote the environment that gives the quota up.", warns=True)
QUEUE_TOO_LARGE = _rule("queue-too-large", "More hardware than a ClusterQueue can list",
    why="Kueue's API limits the flavors and resources of one queue.",
    fix="List less hardware in that quota, or split the tenant.")
INVALID_SLICE = _rule("invalid-slice", "Slices that a GPU cannot be cut into",
    why="The GPU Operator would leave the nodes without the slices that the quotas depend on.",
    fix="Choose profiles and counts that the model supports, and that fit one GPU together.")
UNUSED_WEIGHT = _rule("unused-weight", "A weight without fair sharing",
    why="Kueue ignores it.",
    fix="Set `kueue.fairSharing` in the Cluster, or remove `weight`.", warns=True)
