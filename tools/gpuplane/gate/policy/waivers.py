"""Reports waivers that have no effect."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import date

from gpuplane.model import rules
from gpuplane.model.findings import Finding, listing, suggestion
from gpuplane.model.platform import Waiver
from gpuplane.model.rules import Rule


def check_waivers(waivers: Sequence[Waiver], known: Mapping[str, Rule], today: date) -> Iterator[Finding]:
    """Refuses a waiver for a rule that is unknown or cannot be waived, and warns of an expired one."""
    waivable = sorted(name for name, rule in known.items() if rule.waivable)
    for waiver in waivers:
        place = waiver.origin.at("spec", "rule")
        if waiver.rule not in known:
            help = suggestion(waiver.rule, waivable, "the rules that can be waived are")
            yield Finding(rules.INVALID_WAIVER, f"no policy has a rule {waiver.rule}", place, help)
        elif waiver.rule not in waivable:
            help = f"the rules that can are {listing(waivable)}"
            yield Finding(rules.INVALID_WAIVER, f"the rule {waiver.rule} cannot be waived", place, help)
        elif waiver.expires < today:
            # This is only a warning, so that the only tenant refused is the one that still breaks the rule.
            message = (
                f"this waiver expired on {waiver.expires}, so {waiver.rule} applies to {waiver.tenant} again"
            )
            place = waiver.origin.at("spec", "expires")
            yield Finding(rules.EXPIRED_WAIVER, message, place, "renew or remove it", "warning")


def check_waived_components(
    waivers: Sequence[Waiver], tenant: str, names: Collection[str], failed_to_load: Callable[[str], bool]
) -> Iterator[Finding]:
    """Warns of a waiver for a component that the tenant does not have.

    If this were an error, a tenant could block the platform's releases by removing a component.
    """
    for waiver in waivers:
        name = waiver.component
        if waiver.tenant == tenant and name and name not in names and not failed_to_load(name):
            message = f"{tenant} has no component {name}, or has stopped it"
            help = suggestion(name, names, "remove the waiver, or name one of")
            place = waiver.origin.at("spec", "component")
            yield Finding(rules.UNUSED_WAIVER, message, place, help, "warning")
