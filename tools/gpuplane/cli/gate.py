"""`check` and `render`."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from gpuplane.cli.console import repository, today, use_colour
from gpuplane.model.findings import Finding, has_errors
from gpuplane.operations import render as operations
from gpuplane.operations.build import Build
from gpuplane.operations.codeowners import write_codeowners
from gpuplane.reports.findings_data import as_github, as_json, as_junit, as_sarif
from gpuplane.reports.findings_text import as_text, tally
from gpuplane.reports.terminal import counted, styled


def check(arguments: Namespace) -> int:
    root = repository(arguments)
    if arguments.base is None or (arguments.base == "HEAD" and operations.before_first_commit(root)):
        result = operations.check(root, arguments.env, today(), opa_url=arguments.opa_url)
    else:
        # Imported here because a plain folder needs no git, which is slow to import.
        from gpuplane.operations.change import Change
        from gpuplane.operations.planning import check_change

        result = check_change(
            Change.since(root, arguments.base), arguments.env, today(), opa_url=arguments.opa_url
        )
    return report(result.findings, arguments.format, f"Passed: {_size(result)}", "Refused")


def render(arguments: Namespace) -> int:
    out = Path(arguments.out)
    result = operations.render(repository(arguments), out, arguments.env, today(), opa_url=arguments.opa_url)
    return report(
        result.findings, arguments.format, f"Wrote {out}: {_size(result)}", "Refused, and nothing written"
    )


def codeowners(arguments: Namespace) -> int:
    path, findings = write_codeowners(repository(arguments))
    return report(findings, arguments.format, f"Wrote {path}", "Refused, and nothing written")


def report(findings: Sequence[Finding], form: str, success: str, failure: str) -> int:
    refused, colour = has_errors(findings), use_colour()
    if form in ("text", "github"):
        print(as_text(findings, colour), end="")
        print(as_github(findings) if form == "github" else "", end="")
        if refused:
            print(styled(f"{failure}: {tally(findings)}.", "error", colour))
        else:
            print(
                styled(f"{success}, with {tally(findings)}." if findings else f"{success}.", "good", colour)
            )
    else:
        print({"json": as_json, "sarif": as_sarif, "junit": as_junit}[form](findings), end="")
    return int(refused)


def _size(result: Build) -> str:
    return (
        f"{counted(result.components, 'component')} of {counted(result.tenants, 'tenant')}, "
        f"{counted(result.objects, 'object')} in {', '.join(result.files)}"
    )
