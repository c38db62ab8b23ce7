"""The flags of `status`, `rerun` and `retire`."""

from gpuplane.cli.cluster_options import add_cluster_options, add_fetch_option
from gpuplane.cli.commands import Commands, component_name, tenant_or_component


def add_status_commands(commands: Commands) -> None:
    summary = "say what is running, and what waits and why"
    status = commands.add(
        "status", "status:status", summary, ("--env prod", "nlp/sft-run --env prod --watch")
    )
    status.add_argument("--watch", action="store_true", help="keep showing changes, until Ctrl-C")

    rerun = commands.add("rerun", "runs:rerun", "start a run or a notebook again", ("nlp/sandbox --env dev",))
    rerun.add_argument("target", metavar="TENANT/COMPONENT", type=component_name)
    rerun.add_argument("--yes", action="store_true", help="do not ask before ending a run that is under way")

    summary = "mark finished runs as stopped in their source files"
    retire = commands.add("retire", "runs:retire", summary, ("nlp --env prod", "--env prod --dry-run"))
    retire.add_argument("--dry-run", action="store_true", help="say what would be marked, and change no file")

    for each in (status, retire):
        help = "default: every tenant that you may see"
        each.add_argument(
            "target",
            metavar="TENANT[/COMPONENT]",
            nargs="?",
            type=tenant_or_component,
            default=(None, None),
            help=help,
        )
    for each in (status, rerun, retire):
        add_cluster_options(each)
        add_fetch_option(each)
