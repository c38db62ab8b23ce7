"""gpuplane's own rules: each id, with what it finds, why that matters and how to fix it.

A Finding takes a RuleId, so the type checker makes sure that every reported rule has a text. Rego rules describe
themselves, in their METADATA.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal, NewType

RuleId = NewType("RuleId", str)
Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Rule:
    """What `explain`, the portal and the reference say about a rule. Its texts may have Markdown code spans."""

    name: str
    group: str
    title: str
    reason: str
    fix: str
    severity: Severity = "error"
    waivable: bool = False
    file: str = ""
    """Set for a rule that is written in Rego."""


OWN_RULES: dict[str, Rule] = {}
"""The rules below, by id and in their order."""


def _define(group: str, name: str, title: str, *, why: str, fix: str, warns: bool = False) -> RuleId:
    """Adds a rule to OWN_RULES. `warns` marks one that is never an error."""
    OWN_RULES[name] = Rule(name, group, title, why, fix, "warning" if warns else "error")
    return RuleId(name)


# fmt: off

_rule = partial(_define, "Sources")

YAML = _rule("yaml", "A file that is not YAML, repeats a key or exceeds a limit",
    why="Parsers disagree on such files, so what was reviewed might not be what runs.",
    fix="Fix the syntax at the line shown, and keep one of each repeated key.")
TOO_LARGE = _rule("too-large", "A document, list, map or tenant that exceeds a limit on its size",
    why="The gate builds all tenants together, so a tenant of unlimited size would delay everyone's changes.",
    fix="Keep data in an image or a volume, and remove the components of runs that have finished.")
NOT_A_FILE = _rule("not-a-file", "A link or a submodule among the sources",
    why="A link can point at files that other people review, or at files outside the repository.",
    fix="Replace the link with the file itself.")
UNREAD_FILE = _rule("unread-file", "A file that looks like a source, but whose name does not end in `.yaml` or `.yml`",
    why="It is not read, so what it declares never runs.",
    fix="End its name in `.yaml`, or move it out of the source folders.", warns=True)
WRONG_KIND = _rule("wrong-kind", "A kind of document that its file may not contain",
    why="The folder decides who reviews a document. A Tenant among a team's components would let the team raise its "
        "own quota.",
    fix="Correct `kind`, or move the document to the folder for that kind.")
WRONG_PLACE = _rule("wrong-place", "A document whose name or project does not match its place",
    why="The folder decides the tenant, and so who reviews it and who pays.",
    fix="Move or rename the file, or make `metadata` agree with the folder.")
MISSING_DOCUMENT = _rule("missing-document", "A missing Platform, Environment or Tenant",
    why="Nothing can be rendered without a Platform and an Environment, and a team's folder has no quota without its "
        "Tenant.",
    fix="Add the document. `gpuplane new tenant NAME` writes a Tenant.")
UNKNOWN_FIELD = _rule("unknown-field", "A field that the document, type or trait does not have",
    why="A misspelt field would be ignored, and the default would be used instead.",
    fix="Correct or remove it. `gpuplane explain TYPE` lists a type's parameters.")
MISSING_FIELD = _rule("missing-field", "A required field that is absent",
    why="It has no default that would be safe.",
    fix="Add it. `gpuplane explain TYPE.PARAMETER` says what it takes.")
INVALID_VALUE = _rule("invalid-value", "A value that its schema or contract does not allow",
    why="It would fail later, in the cluster, or mean something else there.",
    fix="Give a value of the type and within the bounds that the message names.")
PLATFORM_FIELD = _rule("platform-field", "A field that only the platform may set",
    why="The isolation and billing of tenants depend on the namespace, labels, node selection, security and queueing.",
    fix="Remove the field. Choose `hardware` to control placement, or ask the platform team for a trait.")
DUPLICATE_NAME = _rule("duplicate-name", "One name declared twice",
    why="One of the two would silently replace the other.",
    fix="Rename or remove one. Two components may share a name only in different environments.")
DEPRECATED = _rule("deprecated", "A deprecated type, trait or parameter",
    why="The platform team means to remove it.",
    fix="Use the replacement that the finding names.", warns=True)
PROMOTION_CYCLE = _rule("promotion-cycle", "Environments that promote from each other",
    why="No change could ever enter them from the main branch.",
    fix="Remove `promotesFrom` from the one that comes first.")
DEPARTMENT_CYCLE = _rule("department-cycle", "Departments inside each other",
    why="Kueue admits nothing in a cycle of cohorts.",
    fix="Remove `parent` from the topmost one.")

_rule = partial(_define, "Names")

UNKNOWN_TYPE = _rule("unknown-type", "A type that the catalogue lacks",
    why="There is no template to render it with.",
    fix="Choose one that `gpuplane explain` lists.")
UNKNOWN_TRAIT = _rule("unknown-trait", "A trait that the catalogue lacks",
    why="The component would run without what the trait was meant to give it.",
    fix="Choose one that `gpuplane explain` lists.")
UNKNOWN_ENVIRONMENT = _rule("unknown-environment",
    "An environment that nothing declares, or a `perEnv` entry that `env` does not list",
    why="What is written for it would never be rendered.",
    fix="Use a name from `environments/`, and list under `env` each one that `perEnv` has.")
UNKNOWN_HARDWARE = _rule("unknown-hardware", "Hardware that nothing declares, or that the environment has no nodes of",
    why="No node would ever match it.",
    fix="Use the name of a Hardware that one of the environment's clusters counts under `nodes`.")
UNKNOWN_CLUSTER = _rule("unknown-cluster", "A cluster that nothing declares, or in which the tenant has no namespace",
    why="Argo CD would have nowhere to put the objects.",
    fix="Use the name of a Cluster that the environment lists.")
UNKNOWN_TENANT = _rule("unknown-tenant", "A tenant that nothing declares",
    why="A waiver or permission for it would go to whoever takes that name later.",
    fix="Use the name of a folder under `tenants/`, or remove the reference.")
UNKNOWN_DEPARTMENT = _rule("unknown-department", "A department that nothing declares",
    why="The department's limits on borrowing would not apply.",
    fix="Use the name of a Department under `platform/`, or add one.")
UNKNOWN_PRIORITY = _rule("unknown-priority", "A priority that the Platform does not list",
    why="Kueue does not admit a workload whose priority class is missing.",
    fix="Use one of the Platform's `priorities`.")
UNKNOWN_EGRESS = _rule("unknown-egress", "An egress target that the Platform does not list",
    why="The grant would open nothing.",
    fix="Use one of the names under the Platform's `egress`, or add it there.")
UNKNOWN_VOLUME = _rule("unknown-volume", "Mounting a volume that the tenant does not have in that environment",
    why="The pods would reserve quota and never start.",
    fix="Add a component of type `volume` with that name and environment, or correct the name.")
UNKNOWN_STORAGE_CLASS = _rule("unknown-storage-class", "A storage class that the tenant's clusters do not offer",
    why="The claim would never be bound.",
    fix="Use one of the names under the Cluster's `storageClasses`.")
NAME_COLLISION = _rule("name-collision", "Two objects, namespaces or clusters that would be the same one",
    why="Two owners would overwrite each other at every sync.",
    fix="Rename one of them.")
NAME_TOO_LONG = _rule("name-too-long", "A name that is too long for Kubernetes",
    why="Controllers add to a name and put it in labels, which allow only 63 characters. The object would be accepted "
        "and its pods refused.",
    fix="Shorten the name to the length that the finding gives.")
RESERVED_NAME = _rule("reserved-name", "A system namespace, or another reserved name",
    why="The tenant would get access to what the cluster itself runs on.",
    fix="Choose another name.")

_rule = partial(_define, "Placement")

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

_rule = partial(_define, "Admission")

QUOTA_EXCEEDED = _rule("quota-exceeded", "More than the tenant can ever have",
    why="Kueue would keep it waiting for ever. A tenant's services at their minimum replicas must fit its guarantee "
        "together, and each run must fit in the guarantee minus the services.",
    fix="Ask for less, add the trait `burst` to a run so that it may borrow, or ask for more quota in `tenant.yaml`. "
        "`gpuplane explain TENANT/COMPONENT` gives the most that passes.")
POD_TOO_LARGE = _rule("pod-too-large", "A pod that fits on no node",
    why="Kueue counts only sums, so it would admit the pod, which would then reserve quota and never be scheduled.",
    fix="Ask for no more than one node has, sidecars included, or split a run over more `nodes`.")
GANG_TOO_LARGE = _rule("gang-too-large", "Pods that do not all fit on the nodes at once",
    why="Their sum fits, but what is left on each node is too small for another pod.",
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
STORAGE_EXCEEDED = _rule("storage-exceeded", "Volumes that exceed the tenant's storage",
    why="The namespace's ResourceQuota would refuse the claim.",
    fix="Ask for a smaller `size`, or for more `storage` in `tenant.yaml`.")
VOLUME_NOT_SHARED = _rule("volume-not-shared", "Several pods on a volume that attaches to one node",
    why="Pods on the other nodes would reserve their GPUs and never start.",
    fix="Use a storage class whose access mode is `ReadWriteMany`, or run one pod.")
BLOCKS_DRAIN = _rule("blocks-drain", "A disruption budget that allows no eviction",
    why="Its nodes could never be drained, which would delay repairs and upgrades for every tenant.",
    fix="Set `maxUnavailable: 1`.")
CANNOT_START = _rule("cannot-start", "A run without pods, or a NUL character in an argument or variable",
    why="The cluster would accept it, and nothing would ever run.",
    fix="Ask for at least one pod, or remove the character.")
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

_rule = partial(_define, "Capacity")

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

_rule = partial(_define, "Catalogue and policies")

CATALOGUE = _rule("catalogue", "A type or trait whose definition or contract is broken",
    why="Components that use it cannot be checked, so the gate refuses them.",
    fix="The platform team fixes the file that the finding points at.")
TEMPLATE = _rule("template", "A template or patch that fails, or renders what it may not",
    why="There is no output that could be trusted.",
    fix="The platform team fixes the Jsonnet. If a parameter caused it, its contract should refuse that value.")
UNKNOWN_KIND = _rule("unknown-kind", "A kind that `components/kinds.yaml` lacks",
    why="The gate does not know whether it runs pods, so it could bypass quota and policies.",
    fix="Use a listed kind, or have the platform team describe this one there.")
WRONG_LIFECYCLE = _rule("wrong-lifecycle", "An object that runs once, in a component that is not a run",
    why="It cannot be changed once it exists, so the first edit would fail to sync.",
    fix="Set `lifecycle: run`, or use a type that is a run.")
UNJUDGED_FIELD = _rule("unjudged-field", "A field through which an object could have pods that the gate does not see",
    why="Those pods would bypass the admission checks and the policies.",
    fix="Remove the field, or add the one that is missing. `components/kinds.yaml` lists both for each kind.")
INVALID_POLICY = _rule("invalid-policy",
    "A policy that does not compile, fails with an error or would never be evaluated",
    why="A broken rule would let everything pass, so the gate refuses the change instead.",
    fix="The platform team fixes the Rego at the line shown.")
INVALID_WAIVER = _rule("invalid-waiver", "A waiver of a rule that does not exist or cannot be waived",
    why="Grants, attribution, isolation and gpuplane's own rules apply to everyone.",
    fix="Correct `rule`, or remove the waiver. `gpuplane explain RULE` says whether it can be waived.")
EXPIRED_WAIVER = _rule("expired-waiver", "A waiver past its date",
    why="Its rule applies again.",
    fix="Remove it, or renew `expires` with a current reason.", warns=True)
UNUSED_WAIVER = _rule("unused-waiver", "A waiver for a component that is not there",
    why="It has no effect now, and would apply to whichever component takes that name later.",
    fix="Correct `component`, or remove the waiver.", warns=True)
STALE_CODEOWNERS = _rule("stale-codeowners", "A CODEOWNERS that does not match the sources",
    why="GitHub would ask the wrong people to review.",
    fix="Run `gpuplane codeowners`, and commit the file.")

_rule = partial(_define, "Releases")

IN_USE = _rule("in-use", "Taking away what a published run uses",
    why="The run would fail, or wait for ever, without its queue, hardware, priority, operator or volume.",
    fix="First set `stopped: true` on the run, and publish that.")
IMMUTABLE_FIELD = _rule("immutable-field", "A change that a published object does not allow, such as a smaller volume",
    why="The API server would refuse it, and replacing the object would lose its data.",
    fix="Keep the published value, or declare a new component under another name.")
NAME_REUSED = _rule("name-reused", "A namespace that still contains a removed tenant's Secrets and volumes",
    why="The new tenant would inherit them.",
    fix="Choose another name or namespace, or follow the finding's help to take it over on purpose.")
EDITED = _rule("edited", "A release that differs from what its commits render",
    why="Whatever was changed by hand on an environment's branch has passed no gate.",
    fix="Make the change in the sources, then publish or promote again.")
STALE_RELEASE = _rule("stale-release", "A release not built on the one it replaces",
    why="It was compared with runs that are no longer the published ones, and would undo the release in between.",
    fix="Run the command that made it again.")
UNREVIEWED_COMMIT = _rule("unreviewed-commit", "A release built from outside the main branch",
    why="Only the main branch is reviewed.",
    fix="Merge the change, then publish or promote from there.")
OTHER_VERSION = _rule("other-version", "A release that another version of gpuplane rendered",
    why="Versions may render differently, so a difference need not be an edit.",
    fix="Verify it with that version.", warns=True)

_rule = partial(_define, "Doctor")

CLUSTER_VERSION = _rule("cluster-version", "A minor version or distribution that differs from the declared one",
    why="Objects are checked against the declared version's schemas, and rendered for its distribution.",
    fix="Correct the Cluster's `kubernetes` or `distribution`.")
MISSING_CRD = _rule("missing-crd", "Kueue or an add-on that is not served in the version that is rendered",
    why="Its objects would pass the gate and fail to sync.",
    fix="Install or upgrade it, or remove it from the Cluster's `addons`.")
STORAGE_CLASS = _rule("storage-class", "A StorageClass that does not exist",
    why="Claims on it are never bound.",
    fix="Create it, or correct `className` in the Cluster.")
DEVICE_CLASS = _rule("device-class", "A DeviceClass that does not exist",
    why="Pods that claim GPUs from it are never scheduled.",
    fix="Install the DRA driver, or correct the Hardware's `deviceClass`.")
NODE_COUNT = _rule("node-count", "More or fewer nodes than declared",
    why="Guarantees are checked against the declared number. With fewer nodes, guarantees cannot be kept. Extra nodes "
        "(a warning) stay idle.",
    fix="Correct the Cluster's `nodes`, or the Hardware's `nodeLabels` if they do not match all of its nodes.")
NODE_UNAVAILABLE = _rule("node-unavailable", "More nodes cordoned or not ready than `unavailable` says",
    why="Kueue still admits work for those nodes.",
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
INACTIVE_QUEUE = _rule("inactive-queue", "A queue that admits nothing, though its tenant is not held",
    why="All of the tenant's new work waits.",
    fix="Fix what Kueue's message names, most often a missing flavor or admission check.")
UNQUEUED_POD = _rule("unqueued-pod", "A pod that uses GPUs outside Kueue",
    why="Kueue assumes that those GPUs are free, and admits work that then finds no node.",
    fix="Move the work into a tenant, or leave its nodes out of the Cluster's count.")
