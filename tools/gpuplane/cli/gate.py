"""`check`, `render` and `codeowners`."""

from argparse import Namespace
from pathlib import Path

from gpuplane.cli.console import repository, today
from gpuplane.cli.findings import report
from gpuplane.pipeline.build import Build
from gpuplane.workspace import check as operations
from gpuplane.workspace.checkout import before_first_commit
from gpuplane.workspace.codeowners import write_codeowners
from gpuplane.write.terminal import counted


def check(arguments: Namespace) -> int:
    root = repository(arguments)
    if arguments.base is None or (arguments.base == "HEAD" and before_first_commit(root)):
        result = operations.check(root, arguments.env, today(), opa_url=arguments.opa_url)
    else:
        # Imported here because a plain folder needs no git, which is slow to import.
        from gpuplane.workspace.change import Change
        from gpuplane.workspace.check import check_change

        result = check_change(
            Change.since(root, arguments.base), arguments.env, today(), opa_url=arguments.opa_url
        )
    return report(result.findings, arguments.format, f"Passed: {_size(result)}", "Refused")


def render(arguments: Namespace) -> int:
    out = Path(arguments.out)
    result = operations.render(repository(arguments), out, arguments.env, today(), opa_url=arguments.opa_url)
    return report(result.findings, arguments.format, f"Wrote {out}: {_size(result)}")


def codeowners(arguments: Namespace) -> int:
    path, findings = write_codeowners(repository(arguments))
    return report(findings, arguments.format, f"Wrote {path}")


def _size(result: Build) -> str:
    return (
        f"{counted(result.components, 'component')} of {counted(result.tenants, 'tenant')}, "
        f"{counted(result.objects, 'object')} in {', '.join(result.files)}"
    )
