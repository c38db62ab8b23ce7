"""Printing the findings of a command that passes or refuses."""

from collections.abc import Sequence

from gpuplane.cli.console import use_colour
from gpuplane.model.findings import Finding, has_errors
from gpuplane.write.findings_data import as_github, as_json, as_junit, as_sarif
from gpuplane.write.findings_text import as_text, tally
from gpuplane.write.terminal import styled

_FOR_MACHINES = {"json": as_json, "sarif": as_sarif, "junit": as_junit}


def report(
    findings: Sequence[Finding], form: str, success: str, failure: str = "Refused, and nothing written"
) -> int:
    """Returns the exit status. `success` or `failure` begins the last line."""
    refused, colour = has_errors(findings), use_colour()
    if form in _FOR_MACHINES:
        print(_FOR_MACHINES[form](findings), end="")
        return int(refused)
    print(as_text(findings, colour), end="")
    if form == "github":
        print(as_github(findings), end="")
    if refused:
        print(styled(f"{failure}: {tally(findings)}.", "error", colour))
    else:
        print(styled(f"{success}, with {tally(findings)}." if findings else f"{success}.", "good", colour))
    return int(refused)
