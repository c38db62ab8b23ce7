# gpuplane's own rules, by group and id. Rego rules describe themselves, in their METADATA.
# `title` names what is found. `severity` is given for those that only ever warn.

Sources:
  yaml:
    title: A file that is not YAML, repeats a key or passes a limit
    reason: Parsers disagree on such files, so what was reviewed might not be what runs.
    fix: Mend the syntax at the line shown, and keep one of each repeated key.
  too-large:
    title: A document, list, map or tenant that passes a limit on its size
    reason: The gate builds all tenants together, so one without bounds would hold up everyone's changes.
    fix: Keep data in an image or a volume, and remove the components of runs that have finished.
  not-a-file:
    title: A link or a submodule among the sources
    reason: A link can point at files that other people review, or at none in the repository.
    fix: Replace the link with the file itself.
  unread-file:
    title: A file that looks like a source, but whose name does not end in `.yaml` or `.yml`
    severity: warning
    reason: It is not read, so what it declares never runs.
    fix: End its name in `.yaml`, or move it out of the source folders.
  wrong-kind:
    title: A kind of document that its file may not hold
    reason: The folder decides who reviews a document. A Tenant among a team's components would let the team raise its own quota.
    fix: Correct `kind`, or move the document to the folder for that kind.
  wrong-place:
    title: A document whose name or project does not match its place
    reason: The folder decides the tenant, and so who reviews it and who pays.
    fix: Move or rename the file, or make `metadata` agree with the folder.
  missing-document:
    title: A missing Platform, Environment or Tenant
    reason: Nothing can be rendered without a Platform and an Environment, and a team's folder has no quota without its Tenant.
    fix: Add the document. `gpuplane new tenant NAME` writes a Tenant.
  unknown-field:
    title: A field that the document, type or trait does not have
    reason: A misspelt field would be ignored, and the default would run in its place.
    fix: Correct or remove it. `gpuplane explain TYPE` lists a type's parameters.
  missing-field:
    title: A required field that is absent
    reason: It has no default that would be safe.
    fix: Add it. `gpuplane explain TYPE.PARAMETER` says what it takes.
  invalid-value:
    title: A value that does not fit its shape or contract
    reason: It would fail later, in the cluster, or mean something else there.
    fix: Give a value of the type and within the bounds that the message names.
  platform-field:
    title: Setting what the platform sets
    reason: Namespace, labels, node selection, security and queueing carry the isolation and billing of tenants.
    fix: Remove the field. Choose `hardware` to steer placement, or ask the platform team for a trait.
  duplicate-name:
    title: One name declared twice
    reason: One of the two would silently replace the other.
    fix: Rename or remove one. Two components may share a name only in different environments.
  deprecated:
    title: A deprecated type, trait or parameter
    severity: warning
    reason: The platform team means to remove it.
    fix: Move to the successor that the finding names.
  promotion-cycle:
    title: Environments that promote from each other
    reason: No change could ever enter them from the main branch.
    fix: Remove `promotesFrom` from the one that comes first.
  department-cycle:
    title: Departments inside each other
    reason: Kueue admits nothing in a cycle of cohorts.
    fix: Remove `parent` from the topmost one.

Names:
  unknown-type:
    title: A type that the catalogue lacks
    reason: There is no template to render it with.
    fix: Choose one that `gpuplane explain` lists.
  unknown-trait:
    title: A trait that the catalogue lacks
    reason: The component would run without what the trait was meant to give it.
    fix: Choose one that `gpuplane explain` lists.
  unknown-environment:
    title: An environment that nothing declares, or a `perEnv` entry that `env` does not list
    reason: What is written for it would never be rendered.
    fix: Use a name from `environments/`, and list under `env` each one that `perEnv` has.
  unknown-hardware:
    title: Hardware that nothing declares, or that the environment has no nodes of
    reason: No node would ever match it.
    fix: Use the name of a Hardware that one of the environment's clusters counts under `nodes`.
  unknown-cluster:
    title: A cluster that nothing declares, or in which the tenant has no namespace
    reason: Argo CD would have nowhere to put the objects.
    fix: Use the name of a Cluster that the environment lists.
  unknown-tenant:
    title: A tenant that nothing declares
    reason: A waiver or permission for it would go to whoever takes that name later.
    fix: Use the name of a folder under `tenants/`, or remove the reference.
  unknown-department:
    title: A department that nothing declares
    reason: The limits on borrowing that were meant to apply would not.
    fix: Use the name of a Department under `platform/`, or add one.
  unknown-priority:
    title: A priority that the Platform does not list
    reason: Kueue does not admit a workload whose priority class is missing.
    fix: Use one of the Platform's `priorities`.
  unknown-egress:
    title: An egress target that the Platform does not list
    reason: The grant would open nothing.
    fix: Use one of the names under the Platform's `egress`, or add it there.
  unknown-volume:
    title: Mounting a volume that the tenant does not have in that environment
    reason: The pods would hold their quota and never start.
    fix: Add a component of type `volume` with that name and environment, or correct the name.
  unknown-storage-class:
    title: A storage class that the tenant's clusters do not offer
    reason: The claim would never be bound.
    fix: Use one of the names under the Cluster's `storageClasses`.
  name-collision:
    title: Two objects, namespaces or clusters that would be the same one
    reason: Two owners would overwrite each other at every sync.
    fix: Rename one of them.
  name-too-long:
    title: A name that Kubernetes has no room for
    reason: Controllers add to a name and put it in labels, which hold 63 characters. The object would be accepted and its pods refused.
    fix: Shorten the name to the length that the finding gives.
  reserved-name:
    title: A system namespace, or another name that is set aside
    reason: The tenant would get access to what the cluster itself runs on.
    fix: Choose another name.

Placement:
  trait-mismatch:
    title: A trait on a type that it does not apply to
    reason: Its patch would find nothing to change.
    fix: Remove it. `gpuplane explain TRAIT` lists the types that take it.
  trait-conflict:
    title: A trait beside one that it conflicts with
    reason: Each would undo what the other does.
    fix: Remove one of them.
  trait-required:
    title: Lacking a trait that the hardware needs
    reason: Some nodes, such as spot instances, suit only work whose author has accepted their terms.
    fix: Add the trait, or choose other `hardware`.
  missing-addon:
    title: A type, trait or hardware that needs an add-on which the cluster lacks
    reason: The API server would refuse its objects, or nothing would act on them.
    fix: The platform team installs the operator, then lists it under the Cluster's `addons`.
  no-quota:
    title: An environment or hardware that the tenant's quota does not list
    reason: A queue can use, or borrow, only the hardware that it lists.
    fix: Choose what the tenant has, or ask for it in `tenant.yaml`. A quota of 0 is enough to borrow.
  ambiguous-hardware:
    title: More than one hardware that a component or environment could mean
    reason: A guess would move the work, and change its price, when the quota or the clusters change.
    fix: "Set `hardware`, or mark one quota `default: true`. In an environment, keep each Hardware in one cluster."
  ambiguous-cluster:
    title: A volume or other object that could be in more than one cluster
    reason: Data does not move, so its cluster is never guessed.
    fix: Set `cluster`.
  wrong-hardware:
    title: GPUs on hardware that has none, or none on hardware that has some
    reason: The first can never start. The second takes the cores and memory that a node's GPUs need.
    fix: Change `gpus` or `hardware` so that they agree.
  wrong-cluster:
    title: Mounting a volume of another cluster, or letting in a tenant that is not in this one
    reason: Volumes and NetworkPolicies end at the cluster's edge.
    fix: Hardware decides the cluster, so choose `hardware` in the cluster that has the other party.
  uneven-split:
    title: GPUs that do not divide evenly over nodes
    reason: All pods of a run are alike, and distributed training expects as many processes on each.
    fix: Ask for one of the numbers that the finding gives, or set `nodes` to a divisor of `gpus`.
  gpu-memory:
    title: More GPU memory than the tenant's hardware has
    reason: The work would start and then run out of memory.
    fix: Lower `gpuMemory`, or ask for quota of larger hardware.

Admission:
  quota-exceeded:
    title: More than the tenant can ever have
    reason: >-
      Kueue would keep it waiting for ever. A tenant's services at their minimum replicas must fit its guarantee together,
      and each run must fit what they leave.
    fix: >-
      Ask for less, add the trait `burst` to a run so that it may borrow, or ask for more quota in `tenant.yaml`.
      `gpuplane explain TENANT/COMPONENT` gives the most that passes.
  pod-too-large:
    title: A pod that no node holds
    reason: Kueue counts only sums, so it would admit the pod, which would then hold quota and never be scheduled.
    fix: Ask for no more than one node has, sidecars included, or split a run over more `nodes`.
  gang-too-large:
    title: Pods that the nodes do not hold at once
    reason: Their sum fits, but what is left on each node is too small for another pod.
    fix: Ask for fewer pods, or for pods that divide a node evenly.
  uncovered-resource:
    title: A resource that the hardware does not declare
    reason: Kueue never admits a workload that asks for something its queue does not cover.
    fix: Remove the request, or have the platform team add it to the Hardware's `node.resources`.
  ambiguous-flavor:
    title: Pods that Kueue could charge to other hardware
    reason: Kueue picks a flavor by node labels. If two match, work is counted against one hardware and runs on another.
    fix: Give each Hardware a value of its own for a label in `nodeLabels` that all of them have.
  too-many-slices:
    title: More than one slice of a GPU in a container
    reason: A process uses one MIG instance, and a second time-slice gives it no more time.
    fix: "Set `gpus: 1` for each pod, or choose a larger slice or whole GPUs."
  no-topology:
    title: A topology level that the hardware lacks
    reason: Kueue cannot keep pods together at a level that it does not know.
    fix: Choose a level that the Hardware declares under `topology`, or remove the trait.
  topology-too-small:
    title: More pods than one node, rack or block holds
    reason: Work that must stay together would never be admitted.
    fix: Ask for fewer GPUs, choose a wider level, or make it a preference.
  storage-exceeded:
    title: Volumes beyond the tenant's storage
    reason: The namespace's ResourceQuota would refuse the claim.
    fix: Ask for a smaller `size`, or for more `storage` in `tenant.yaml`.
  volume-not-shared:
    title: Several pods on a volume that attaches to one node
    reason: Pods on the other nodes would hold their GPUs and never start.
    fix: Use a storage class whose access mode is `ReadWriteMany`, or run one pod.
  blocks-drain:
    title: A disruption budget that allows no eviction
    reason: Its nodes could never be drained, which would hold up repairs and upgrades for every tenant.
    fix: "Set `maxUnavailable: 1`."
  cannot-start:
    title: A run without pods, or a NUL character in an argument or variable
    reason: The cluster would accept it, and nothing would ever run.
    fix: Ask for at least one pod, or remove the character.
  unknown-config-map:
    title: A raw pod that reads a ConfigMap which nothing renders
    severity: warning
    reason: Unless an operator or the administrator makes it, the pods would hold their quota and never start.
    fix: "Add it to `objects`, correct the name, or mark the reference `optional: true`."
  route-taken:
    title: Two services of a tenant on the same host and path
    reason: The Gateway would send all those requests to the older one, and say nothing.
    fix: Give one of them another `host` or `path`. To share traffic between two images, use the trait `canary`.
  tenant-held:
    title: "Workloads of a tenant with `state: held`"
    severity: warning
    reason: They are published, but its queue admits no new run or replica.
    fix: The platform team removes `state` from `tenant.yaml` to end the hold.
  schema:
    title: An object that the API server would refuse
    reason: Argo CD would fail to sync it, after the merge.
    fix: Change the value that the finding points at. If the type made it, tell the platform team.

Capacity:
  over-capacity:
    title: Guarantees and spare beyond a cluster's nodes
    reason: A guarantee is a promise that the GPUs exist, whatever the other tenants and environments are doing.
    fix: Lower a quota or `spare`, or count more `nodes` in the Cluster once they are there.
  nodes-unavailable:
    title: Guarantees that the nodes in service cannot keep
    severity: warning
    reason: Until the nodes under repair are back, admitted work may find no node.
    fix: Lower `unavailable` as they return. For a long repair, lower quotas.
  over-published:
    title: Published guarantees that add up to more than a cluster has
    severity: warning
    reason: Environments that share a cluster are promoted one at a time, so quota that moved can be promised twice in between.
    fix: Promote the environment that gives the quota up.
  queue-too-large:
    title: More hardware than a ClusterQueue can list
    reason: Kueue's API limits the flavors and resources of one queue.
    fix: List less hardware in that quota, or split the tenant.
  invalid-slice:
    title: GPUs that cannot be cut so
    reason: The GPU Operator would leave the nodes without the slices that quotas count on.
    fix: Choose profiles and counts that the model supports, and that fit one GPU together.
  unused-weight:
    title: A weight without fair sharing
    severity: warning
    reason: Kueue ignores it.
    fix: Set `kueue.fairSharing` in the Cluster, or remove `weight`.

Catalogue and policies:
  catalogue:
    title: A type or trait whose definition or contract is broken
    reason: Components that use it cannot be judged, and the gate fails closed.
    fix: The platform team mends the file that the finding points at.
  template:
    title: A template or patch that fails, or renders what it may not
    reason: There is no output that could be trusted.
    fix: The platform team mends the Jsonnet. If a parameter caused it, its contract should refuse that value.
  unknown-kind:
    title: A kind that `components/kinds.yaml` lacks
    reason: The gate cannot tell whether it runs pods, so it could pass by quota and policy.
    fix: Use a listed kind, or have the platform team describe this one there.
  wrong-lifecycle:
    title: An object that runs once, in a component that is not a run
    reason: It cannot be changed once it exists, so the first edit would fail to sync.
    fix: "Set `lifecycle: run`, or use a type that is a run."
  unjudged-field:
    title: A field through which an object could have pods that the gate does not see
    reason: Those pods would pass by admission and policy.
    fix: Remove the field, or add the one that is missing. `components/kinds.yaml` lists both for each kind.
  invalid-policy:
    title: A policy that does not compile, errs or would never be evaluated
    reason: A broken rule refuses nothing, so the gate fails closed.
    fix: The platform team mends the Rego at the line shown.
  invalid-waiver:
    title: A waiver of a rule that does not exist or allows none
    reason: Grants, attribution, isolation and gpuplane's own rules hold for everyone.
    fix: Correct `rule`, or remove the waiver. `gpuplane explain RULE` says whether it can be waived.
  expired-waiver:
    title: A waiver past its date
    severity: warning
    reason: It no longer lifts its rule.
    fix: Remove it, or renew `expires` with a current reason.
  unused-waiver:
    title: A waiver for a component that is not there
    severity: warning
    reason: It lifts nothing now, and would go to whichever component takes that name later.
    fix: Correct `component`, or remove the waiver.
  stale-codeowners:
    title: A CODEOWNERS that does not match the sources
    reason: GitHub would ask the wrong people to review.
    fix: Run `gpuplane codeowners`, and commit the file.

Releases:
  in-use:
    title: Taking away what a published run uses
    reason: The run would fail, or wait for ever, without its queue, hardware, priority, operator or volume.
    fix: "First set `stopped: true` on the run, and publish that."
  immutable-field:
    title: A change that a published object cannot take, such as a smaller volume
    reason: The API server would refuse it, and replacing the object would lose its data.
    fix: Keep the published value, or declare a new component under another name.
  name-reused:
    title: A namespace that still holds a removed tenant's Secrets and volumes
    reason: The new tenant would inherit them.
    fix: Choose another name or namespace, or follow the finding's help to take it over on purpose.
  edited:
    title: A release that is not what its commits give
    reason: Whatever was changed by hand on an environment's branch has passed no gate.
    fix: Make the change in the sources, then publish or promote again.
  stale-release:
    title: A release not built on the one it replaces
    reason: It was judged against runs that are no longer the published ones, and would undo the release in between.
    fix: Run the command that made it again.
  unreviewed-commit:
    title: A release built from outside the main branch
    reason: Only the main branch is reviewed.
    fix: Merge the change, then publish or promote from there.
  other-version:
    title: A release that another version of gpuplane rendered
    severity: warning
    reason: Versions may render differently, so a difference need not be an edit.
    fix: Verify it with that version.

Doctor:
  cluster-version:
    title: Another minor version or distribution than declared
    reason: Objects are checked against the declared version's schemas, and rendered for its distribution.
    fix: Correct the Cluster's `kubernetes` or `distribution`.
  missing-crd:
    title: Kueue or an add-on that is not served in the version that is rendered
    reason: Its objects would pass the gate and fail to sync.
    fix: Install or upgrade it, or remove it from the Cluster's `addons`.
  storage-class:
    title: A StorageClass that does not exist
    reason: Claims on it are never bound.
    fix: Create it, or correct `className` in the Cluster.
  device-class:
    title: A DeviceClass that does not exist
    reason: Pods that claim GPUs from it are never scheduled.
    fix: Install the DRA driver, or correct the Hardware's `deviceClass`.
  node-count:
    title: Another number of nodes than declared
    reason: Guarantees are checked against the declared number. Fewer break them, and more (a warning) stand idle.
    fix: Correct the Cluster's `nodes`, or the Hardware's `nodeLabels` if they miss some.
  node-unavailable:
    title: More nodes cordoned or not ready than `unavailable` says
    reason: Kueue admits work for them all the same.
    fix: Bring them back, or count them under the Cluster's `unavailable`.
  node-labels:
    title: A node without a topology label, or racks and blocks smaller than declared
    reason: Kueue uses no node that lacks the label, and work that the gate passed may fit no rack.
    fix: Label the nodes, or correct the Hardware's `topology`.
  node-taints:
    title: Taints other than those declared
    reason: Workloads tolerate only the declared ones. A missing one (a warning) lets other pods onto the GPUs.
    fix: Make the Hardware's `taints` and the nodes agree.
  node-resources:
    title: Nodes with other amounts than declared, after what DaemonSets request
    reason: A pod that takes a whole node's share would be admitted and never scheduled.
    fix: Declare under the Hardware's `node` no more than the finding gives.
  unknown-node:
    title: A node with GPUs that no Hardware of the cluster describes
    severity: warning
    reason: No queue can use it.
    fix: Add a Hardware with its labels, and count it in the Cluster.
  operator-settings:
    title: A GPU Operator that does not use the settings for slices
    reason: The nodes will not offer the slices that quotas count on.
    fix: Apply the cluster's rendered `admin/` folder.
  kueue-settings:
    title: Kueue settings other than those that the sources need
    reason: Work of a kind that Kueue does not manage passes by the quota, or is never started.
    fix: Apply the settings in the cluster's rendered `admin/` folder, and restart Kueue.
  inactive-queue:
    title: A queue that admits nothing, though its tenant is not held
    reason: All of the tenant's new work waits.
    fix: Mend what Kueue's message names, most often a missing flavor or admission check.
  unqueued-pod:
    title: A pod that holds GPUs outside Kueue
    reason: Kueue takes those GPUs for free, and admits work that then finds no node.
    fix: Move the work into a tenant, or leave its nodes out of the Cluster's count.
