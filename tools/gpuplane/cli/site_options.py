"""The flags of `site`."""

from gpuplane.cli.commands import Commands


def add_site_command(commands: Commands) -> None:
    summary = "write a static portal of capacity, tenants, releases, the catalogue and the rules"
    site = commands.add("site", "site:site", summary, ("--out /tmp/portal",))
    site.add_argument(
        "--out", metavar="DIR", required=True, help="files that gpuplane did not write there stay"
    )
