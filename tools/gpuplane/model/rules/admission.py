"""The rules about where a component goes, and whether it could start there."""

from functools import partial

from gpuplane.model.rules.rule import define

# fmt: off

_rule = partial(define, "Placement")

TRAIT_MISMATCH = _rule("trait-mismatch", "A trait on a type that it does not apply to",
    why="Its patch would find nothing to change.",
    fix="Remove it. `gpuplane explain TRAIT` lists the types that take it.")
TRAIT_CONFLICT = _rule("trait-conflict", "Two traits that conflict with each other",
    why="Each would undo what the other does.",
    fix="Remove one of them.")
TRAIT_REQUIRED = _rule("trait-required", "A missing trait that the hardware requires",
    why="Some nodes, such as spot instances, are only for work whose author has accepted their drawbacks.",
    fix="Add the trait, or choose other `hardware`.")
MISSING_ADDON = _rule("missing-addon", "A type, trait or hardware that needs an add-on which the cluster lacks",
    why="The API server would refuse its objects, or nothing would act on them.",
    fix="The platform team installs the operator, then lists it under the Cluster's `addons`.")
NO_QUOTA = _rule("no-quota", "An environment or hardware that the tenant's quota does not list",
    why="A queue can use, or borrow, only the hardware that it lists.",
    fix="Choose what the tenant has, or ask for it in `tenant.yaml`. A quota of 0 is enough to borrow.")
AMBIGUOUS_HARDWARE = _rule("ambiguous-hardware", "More than one hardware that a component or environment could mean",
    why="A guess would move the work, and change its price, when the quota or the clusters change.",
    fix="Set `hardware`, or mark one quota `default: true`. In an environment, keep each Hardware in one cluster.")
AMBIGUOUS_CLUSTER = _rule("ambiguous-cluster", "A volume or other object that could be in more than one cluster",
    why="Data does not move, so its cluster is never guessed.",
    fix="Set `cluster`.")
WRONG_HARDWARE = _rule("wrong-hardware",
    "Asking for GPUs on hardware without GPUs, or for no GPUs on hardware with GPUs",
    why="The first can never start. The second takes the cores and memory that a node's GPUs need.",
    fix="Change `gpus` or `hardware` so that they agree.")
WRONG_CLUSTER = _rule("wrong-cluster",
    "Mounting a volume of another cluster, or letting in a tenant that is not in this one",
    why="Volumes and NetworkPolicies work only within one cluster.",
    fix="Hardware decides the cluster, so choose `hardware` in the cluster that has the volume or the other tenant.")
UNEVEN_SPLIT = _rule("uneven-split", "GPUs that do not divide evenly over nodes",
    why="All pods of a run are alike, and distributed training expects the same number of processes on each.",
    fix="Ask for one of the numbers that the finding gives, or set `nodes` to a divisor of `gpus`.")
GPU_MEMORY = _rule("gpu-memory", "More GPU memory than the tenant's hardware has",
    why="The work would start and then run out of memory.",
    fix="Lower `gpuMemory`, or ask for quota of larger hardware.")

_rule = partial(define, "Admission")

QUOTA_EXCEEDED = _rule("quota-exceeded", "More than the tenant can ever have",
    why="Kueue would keep it waiting for ever. A tenant's services at their minimum replicas must fit its guarantee "
        "together, and each run must fit in the guarantee minus the services.",
    fix="Ask for less, add the trait `burst` to a run so that it may borrow, or ask for more quota in `tenant.yaml`. "
        "`gpuplane explain TENANT/COMPONENT` gives the most that passes.")
POD_TOO_LARGE = _rule("pod-too-large", "A pod that fits on no node",
    why="Kueue counts only sums, so it would admit the pod, which would then reserve quota and never be scheduled.",
    fix="Ask for no more than one node has, sidecars included, or split a run over more `nodes`.")
GANG_TOO_LARGE = _rule("gang-too-large", "Pods that do not all fit on the nodes at once",
    why="Their sum fits, but what is left on each node is too small for another pod. A tenant's services count "
        "together, and each run counts with them.",
    fix="Ask for fewer pods, or for pods that divide a node evenly.")
UNCOVERED_RESOURCE = _rule("uncovered-resource", "A resource that the hardware does not declare",
    why="Kueue never admits a workload that asks for something its queue does not cover.",
    fix="Remove the request, or have the platform team add it to the Hardware's `node.resources`.")
AMBIGUOUS_FLAVOR = _rule("ambiguous-flavor", "Pods that Kueue could charge to other hardware",
    why="Kueue picks a flavor by node labels. If two match, work is counted against one hardware and runs on another.",
    fix="Use one label in the `nodeLabels` of every Hardware, with a different value for each.")
TOO_MANY_SLICES = _rule("too-many-slices", "More than one slice of a GPU in a container",
    why="A process uses one MIG instance, and a second time-slice gives it no more time.",
    fix="Set `gpus: 1` for each pod, or choose a larger slice or whole GPUs.")
NO_TOPOLOGY = _rule("no-topology", "A topology level that the hardware lacks",
    why="Kueue cannot keep pods together at a level that it does not know.",
    fix="Choose a level that the Hardware declares under `topology`, or remove the trait.")
TOPOLOGY_TOO_SMALL = _rule("topology-too-small", "More pods than fit in one node, rack or block",
    why="Work that must stay together would never be admitted.",
    fix="Ask for fewer GPUs, choose a wider level, or set `required: false` on the trait.")
NOT_PROVISIONED = _rule("not-provisioned", "Pods for which GKE's queued provisioning would provide no node",
    why="It takes one kind of pod in a request. Pods without GPUs are left out, and must fit beside the others.",
    fix="Make the pods with GPUs alike, leave room for the rest, or choose other `hardware`.")
OPENSHIFT_CONSTRAINT = _rule("openshift-constraint", "A user, group or capability that OpenShift does not allow",
    why="Kueue would admit the work, and OpenShift would then refuse to create its pods.",
    fix="Remove it. Or an administrator allows it, and the platform team lists the add-on `anyuid`.")
STORAGE_EXCEEDED = _rule("storage-exceeded", "Volumes that exceed the tenant's storage",
    why="The namespace's ResourceQuota would refuse the claim. It also counts the claims of removed volumes.",
    fix="Ask for a smaller `size`, or for more `storage` in `tenant.yaml`.")
VOLUME_NOT_SHARED = _rule("volume-not-shared", "Several pods on a volume that attaches to one node",
    why="Pods on the other nodes would reserve their GPUs and never start. A service never lets go of its volume, and "
        "runs take turns. An existing claim of unknown class counts as such a volume.",
    fix="Use a storage class whose access mode is `ReadWriteMany`, or run one pod. Give an existing claim its "
        "`storageClass`.")
VOLUME_OUT_OF_REACH = _rule("volume-out-of-reach", "Pods that could go to a node which cannot attach their volume",
    why="On hardware with a topology Kueue picks the node, and does not look at volumes. A disk often attaches in only "
        "one zone, so the pod would reserve its GPUs and never start.",
    fix="The platform team gives the storage class `nodeLabels`: its zone, or `{}` if every node can attach it.")
SLOW_START = _rule("slow-start", "More time to start than Kueue waits for a pod",
    why="Kueue deletes pods that are not ready after the Cluster's `kueue.podsReadyTimeout`, on every try.",
    fix="Lower `startupTimeout`, or have the platform team raise `kueue.podsReadyTimeout`.")
LENDERS_BUSY = _rule("lenders-busy", "A run that must borrow what other tenants' services always hold",
    why="A borrower never preempts work that is within its owner's guarantee, so it waits until a service shrinks.",
    fix="Ask for no more than the finding gives, or for more quota in `tenant.yaml`.", warns=True)
CANNOT_SURGE = _rule("cannot-surge", "A service with `rollout: surge` whose extra replica could never start",
    why="Each update would wait for ever for a new pod, and the old one would keep serving.",
    fix="Set `rollout: replace`, or give it the quota, nodes or shared volume that one more replica needs.")
SCATTERS = _rule("scatters", "Services with small replicas that could grow onto other tenants' nodes",
    why="Kubernetes scales in on the fullest nodes first, so a replica stays on each, and no whole node is free again.",
    fix="Lower `max`. The platform team can raise the quota, give it `borrow: 0`, or set `packing: false`.")
BLOCKS_DRAIN = _rule("blocks-drain", "A disruption budget that allows no eviction",
    why="Its nodes could never be drained, which would delay repairs and upgrades for every tenant.",
    fix="Set `maxUnavailable: 1`.")
CANNOT_START = _rule("cannot-start", "A run without pods, or a NUL character in an argument or variable",
    why="The cluster would accept it, and nothing would ever run.",
    fix="Ask for at least one pod, or remove the character.")
OVER_LIMIT = _rule("over-limit", "An object, argument, variable or name that is past a fixed limit",
    why="Argo CD, the API server, Kueue, the container runtime or Linux would refuse it, after the merge.",
    fix="Stay within the limit that the finding gives. Large data belongs in the image or on a volume.")
UNKNOWN_CONFIG_MAP = _rule("unknown-config-map", "A raw pod that reads a ConfigMap which nothing renders",
    why="Unless an operator or the administrator makes it, the pods would reserve quota and never start.",
    fix="Add it to `objects`, correct the name, or mark the reference `optional: true`.", warns=True)
ROUTE_TAKEN = _rule("route-taken", "Two services of a tenant on the same host and path",
    why="The Gateway would send all those requests to the older service, without any error.",
    fix="Give one of them another `host` or `path`. To split traffic between two images, use the trait `canary`.")
TENANT_HELD = _rule("tenant-held", "Workloads of a tenant with `state: held`",
    why="The workloads are published, but the tenant's queue admits no new run or replica.",
    fix="The platform team removes `state` from `tenant.yaml` to end the hold.", warns=True)
SCHEMA = _rule("schema", "An object that the API server would refuse",
    why="Argo CD would fail to sync it, after the merge.",
    fix="Change the value that the finding points at. If the type's template wrote that value, tell the platform team.")
