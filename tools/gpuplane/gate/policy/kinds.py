"""Says which of gpuplane's own kinds a repository's policies allow."""

from gpuplane.gate.policy.files import Policies


def allows_kind(policies: Policies, kind: str) -> bool:
    """Returns whether the rule `known-kinds` lets gpuplane render a kind.

    The rule's list of kinds belongs to the repository, and gets new ones from `init --upgrade`. Without the rule,
    no kind is refused.
    """
    if any(f'"{kind}"' in text for text in policies.files.values()):
        return True
    return not any(module.package[-1:] == ("known_kinds",) for module in policies.modules)
