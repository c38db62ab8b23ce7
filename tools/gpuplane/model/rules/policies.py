"""The rules about types, traits, policies and waivers."""

from functools import partial

from gpuplane.model.rules.rule import define

# fmt: off

_rule = partial(define, "Catalogue and policies")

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
NO_GUARD = _rule("no-guard", "A grant of `submit` with policies that the guard cannot use",
    why="Members could then send what no pull request would get.",
    fix="Run `gpuplane init --upgrade`, which adds the rules for submitted work. Split a policy that is too large.")
UNCHECKED = _rule("unchecked", "A component on which the gate passed a limit on time or memory, or failed",
    why="It was not checked to the end. Its tenant is held back, so that all others can be released.",
    fix="Make the component smaller or simpler. If it is an ordinary one, the platform team fixes the file named.")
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
