"""The rules about what is published."""

from functools import partial

from gpuplane.model.rules.rule import define

# fmt: off

_rule = partial(define, "Releases")

IN_USE = _rule("in-use", "Taking away what a published run, service or volume uses",
    why="It would fail, wait for ever or start empty without its namespace, queue, hardware, operator or volume.",
    fix="First set `stopped: true` on it, and publish that.")
WORK_LOST = _rule("work-lost", "Published work that would go, move or change although nobody asked for that",
    why="A renamed file or a half-removed folder would end runs and services.",
    fix="Undo the change. To end the work, set `stopped: true`, or remove its file or its tenant's whole folder.")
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
