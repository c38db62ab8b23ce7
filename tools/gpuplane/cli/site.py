"""`site`."""

from argparse import Namespace
from pathlib import Path

from gpuplane.cli.console import repository, today
from gpuplane.cli.findings import report
from gpuplane.site.generate import write_site


def site(arguments: Namespace) -> int:
    out = Path(arguments.out)
    findings = write_site(repository(arguments), out, today())
    return report(findings, arguments.format, f"Wrote {out / 'index.html'}")
