"""The rules about the files themselves, and the names in them."""

from functools import partial

from gpuplane.model.rules.rule import define

# fmt: off

_rule = partial(define, "Sources")

YAML = _rule("yaml", "A file that is not YAML, repeats a key or exceeds a limit",
    why="Parsers disagree on such files, so what was reviewed might not be what runs.",
    fix="Fix the syntax at the line shown, and keep one of each repeated key.")
MERGE_CONFLICT = _rule("merge-conflict", "A file that has the markers of an unresolved merge conflict",
    why="Inside a list or a long text the markers are valid syntax, so both sides and the markers would be used.",
    fix="Keep the lines that you want, and remove the markers.")
EMPTY_FILE = _rule("empty-file", "A source file that is empty, or has only comments",
    why="Files are emptied by accident, such as by a failed save or a shell's `>`. What the file declared would stop.",
    fix="Restore the content, or remove the file. To end a component and keep its file, set `stopped: true`.")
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
MAY_NOT_WORK = _rule("may-not-work", "A value that works only with something that the gate cannot see",
    why="Without that, such as a proxy for a download, the pods would reserve their GPUs and never start.",
    fix="Do what the finding says, unless you know that the pods have what they need.", warns=True)
VARIABLE_REFERENCE = _rule("variable-reference", "A reference in `envVars` that Kubernetes would not expand",
    why="The process would get the reference as text. That is an error for `PATH`, for a circle of references and "
        "for a value that grows too long, and otherwise a warning.",
    fix="Write `$(NAME)` for a variable that the pod has, and write out any other value. `$$(` gives the text `$(`.")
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

_rule = partial(define, "Names")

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
