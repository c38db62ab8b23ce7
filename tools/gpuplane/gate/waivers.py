"""Waivers that lift nothing: expired ones, and those for a rule that cannot be waived."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from gpuplane.gate.policy import RuleInfo
from gpuplane.model.findings import Finding, listing, suggestion
from gpuplane.model.platform import Waiver


def check_waivers(waivers: Sequence[Waiver], rules: Mapping[str, RuleInfo], today: date) -> Iterator[Finding]:
    waivable = sorted(name for name, rule in rules.items() if rule.waivable)
    for waiver in waivers:
        place = waiver.origin.at("spec", "rule")
        if waiver.rule not in rules:
            help = suggestion(waiver.rule, waivable, "the rules that can be waived are")
            yield Finding("invalid-waiver", f"no policy has a rule {waiver.rule}", place, help)
        elif waiver.rule not in waivable:
            help = f"the rules that can are {listing(waivable)}"
            yield Finding("invalid-waiver", f"the rule {waiver.rule} cannot be waived", place, help)
        elif waiver.expires < today:
            # Only a warning, so that it holds back no tenant but the one that still breaks the rule.
            message = (
                f"this waiver expired on {waiver.expires}, so {waiver.rule} applies to {waiver.tenant} again"
            )
            place = waiver.origin.at("spec", "expires")
            yield Finding("expired-waiver", message, place, "renew or remove it", "warning")
