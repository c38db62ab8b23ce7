"""The flags of `drift`, `apply` and `doctor`."""

from gpuplane.cli.cluster_options import add_cluster_options, add_fetch_option
from gpuplane.cli.commands import Commands


def add_drift_commands(commands: Commands) -> None:
    summary = "show how the clusters differ from what is published, field by field"
    drift = commands.add("drift", "drift:drift", summary, ("--env prod", "--env dev --format json"))

    summary = "undo the drift, in clusters without Argo CD"
    apply = commands.add("apply", "drift:apply", summary, ("--env dev", "--env prod --cluster onprem --yes"))

    for each in (drift, apply):
        add_cluster_options(each)
        add_fetch_option(each)
    apply.add_argument("--yes", action="store_true", help="do not ask first")

    summary = "hold the declared nodes, add-ons and settings against the clusters"
    add_cluster_options(commands.add("doctor", "doctor:doctor", summary, ("--env prod",)))
