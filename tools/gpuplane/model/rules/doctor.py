"""The rules about a live cluster."""

from functools import partial

from gpuplane.model.rules.rule import define

# fmt: off

_rule = partial(define, "Doctor")

CLUSTER_VERSION = _rule("cluster-version", "A minor version or distribution that differs from the declared one",
    why="Objects are checked against the declared version's schemas, and rendered for its distribution.",
    fix="Correct the Cluster's `kubernetes` or `distribution`.")
OLD_VERSION = _rule("old-version", "Kueue, Argo CD or an add-on that is too old for what is rendered",
    why="It refuses the rendered objects, or accepts them and does not count or start their pods.",
    fix="Upgrade it to the version that the finding gives.")
MISSING_CRD = _rule("missing-crd", "Kueue or an add-on that is not served in the version that is rendered",
    why="Its objects would pass the gate and fail to sync.",
    fix="Install or upgrade it, or remove it from the Cluster's `addons`.")
STORAGE_CLASS = _rule("storage-class", "A StorageClass that does not exist, or whose `nodeLabels` no node has",
    why="Claims on it are never bound, or the pods that mount them are never scheduled.",
    fix="Create it, or correct `className` or `nodeLabels` in the Cluster.")
RUNTIME_CLASS = _rule("runtime-class", "A RuntimeClass that does not exist, or is not as declared",
    why="The API server refuses the pods, or they cannot use the nodes that their quota counts.",
    fix="Create it, or correct `runtimeClass` and `overhead` under `pods`.")
DEVICE_CLASS = _rule("device-class", "A DeviceClass that does not exist",
    why="Pods that claim GPUs from it are never scheduled.",
    fix="Install the DRA driver, or correct the Hardware's `deviceClass`.")
NODE_COUNT = _rule("node-count", "More or fewer nodes than declared",
    why="Guarantees are checked against the declared number. With fewer nodes, guarantees cannot be kept. Extra nodes "
        "(a warning) stay idle.",
    fix="Correct the Cluster's `nodes`, or the Hardware's `nodeLabels` if they do not match all of its nodes. A pool "
        "that an autoscaler grows needs `autoscale`.")
NODE_UNAVAILABLE = _rule("node-unavailable", "More nodes out of service than `unavailable` says",
    why="Kueue still admits work for a node that is cordoned, not ready, quarantined or short of GPUs.",
    fix="Bring them back, or count them under the Cluster's `unavailable`.")
NODE_LABELS = _rule("node-labels", "A node without a topology label, or racks and blocks smaller than declared",
    why="Kueue uses no node that lacks the label, and work that the gate passed may fit no rack.",
    fix="Label the nodes, or correct the Hardware's `topology`.")
NODE_TAINTS = _rule("node-taints", "Taints other than those declared",
    why="Workloads tolerate only the declared ones. A missing one (a warning) lets other pods onto the GPUs.",
    fix="Make the Hardware's `taints` and the nodes agree.")
NODE_RESOURCES = _rule("node-resources",
    "Nodes whose resources, minus what DaemonSets request, differ from those declared",
    why="A pod that takes a whole node's share would be admitted and never scheduled.",
    fix="Declare under the Hardware's `node` no more than the finding gives.")
UNKNOWN_NODE = _rule("unknown-node", "A node with GPUs that no Hardware of the cluster describes",
    why="No queue can use it.",
    fix="Add a Hardware with its labels, and count it in the Cluster.", warns=True)
OPERATOR_SETTINGS = _rule("operator-settings", "A GPU Operator that does not use the settings for slices",
    why="The nodes will not offer the slices that the quotas depend on.",
    fix="Apply the cluster's rendered `admin/` folder.")
KUEUE_SETTINGS = _rule("kueue-settings", "Kueue settings other than those that the sources need",
    why="Work of a kind that Kueue does not manage bypasses the quota, or is never started.",
    fix="Apply the settings in the cluster's rendered `admin/` folder, and restart Kueue.")
UNMANAGED_NAMESPACE = _rule("unmanaged-namespace", "A tenant's namespace that Kueue or its webhooks leave out",
    why="Its runs never start, and its services run without quota.",
    fix="Add the label that Kueue selects to the Cluster's `namespaceLabels`, or widen Kueue's selector.")
POD_REFUSED = _rule("pod-refused", "A LimitRange, ResourceQuota, policy or webhook that keeps pods from running",
    why="The gate does not see these, so work passes it and never starts.",
    fix="Remove it or exempt the namespace, or give pods what it asks for under the Cluster's `pods`.")
POD_CHANGED = _rule("pod-changed", "Something in a namespace that changes pods, or allows less than the queue",
    why="Pods run with other resources or on other nodes than the gate and Kueue assume.",
    fix="Remove it, or exempt the namespace.", warns=True)
INACTIVE_QUEUE = _rule("inactive-queue", "A queue that admits nothing, though its tenant is not held",
    why="All of the tenant's new work waits.",
    fix="Fix what Kueue's message names, most often a missing flavor or admission check.")
UNQUEUED_POD = _rule("unqueued-pod", "A pod that uses GPUs outside Kueue",
    why="Kueue assumes that those GPUs are free, and admits work that then finds no node.",
    fix="Move the work into a tenant, or leave its nodes out of the Cluster's count.")
UNCOUNTED_POD = _rule("uncounted-pod", "A component's pod that runs, and that no admitted Workload counts",
    why="Its tenant holds more than its quota shows, and work that Kueue admits in its place finds no node.",
    fix="Delete the pod. Most often its run was deleted with `--cascade=orphan`.")
GUARD = _rule("guard", "A guard that is missing, has no certificate, or does not answer",
    why="Without it nobody can submit. If its webhooks are missing while its ClusterRole is there, nothing is checked.",
    fix="Sync the environment, and see the pods and Certificates in the guard's namespace.")
MEMBER_LIMITS = _rule("member-limits", "An admission policy on members that is missing or does not deny",
    why="A member can then delete a run and keep its pods, which frees their quota.",
    fix="Sync the environment. If its release lacks the policies, run `gpuplane init --upgrade` and release again.")
