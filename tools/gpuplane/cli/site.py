"""The command `site`, which writes the portal."""

from argparse import Namespace

from gpuplane.cli.commands import Commands
from gpuplane.cli.console import print_findings, repository, today


def add_commands(commands: Commands) -> None:
    summary = "write a static website that shows capacity, tenants, releases, the catalogue and the rules"
    site = commands.add("site", _site, summary, ("--out /tmp/portal",))
    help = "the folder to write the site to; files that gpuplane did not write there are kept"
    site.add_argument("--out", metavar="DIR", required=True, help=help)


def _site(arguments: Namespace) -> int:
    from pathlib import Path

    from gpuplane.site.generate import write_site

    out = Path(arguments.out)
    findings = write_site(repository(arguments), out, today())
    return print_findings(findings, arguments.format, f"Wrote {out / 'index.html'}")
