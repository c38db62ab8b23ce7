"""Waivers that lift nothing: expired, for a rule that cannot be waived, or for a component that is not there."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import date

from gpuplane.gate.policy.inspection import RuleInfo
from gpuplane.model import rules
from gpuplane.model.findings import Finding, listing, suggestion
from gpuplane.model.platform import Waiver


def check_waivers(waivers: Sequence[Waiver], known: Mapping[str, RuleInfo], today: date) -> Iterator[Finding]:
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
            # Only a warning, so that it holds back no tenant but the one that still breaks the rule.
            message = (
                f"this waiver expired on {waiver.expires}, so {waiver.rule} applies to {waiver.tenant} again"
            )
            place = waiver.origin.at("spec", "expires")
            yield Finding(rules.EXPIRED_WAIVER, message, place, "renew or remove it", "warning")


def check_waived_components(
    waivers: Sequence[Waiver], tenant: str, names: Collection[str], failed_to_load: Callable[[str], bool]
) -> Iterator[Finding]:
    """Only a warning, or a tenant could hold back the platform by removing a component."""
    for waiver in (each for each in waivers if each.tenant == tenant):
        if waiver.component and waiver.component not in names and not failed_to_load(waiver.component):
            message = f"{tenant} has no component {waiver.component}, or has stopped it"
            help = suggestion(waiver.component, names, "remove the waiver, or name one of")
            yield Finding(
                rules.UNUSED_WAIVER, message, waiver.origin.at("spec", "component"), help, "warning"
            )
