"""The flags by which every command for live clusters is told which ones."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpuplane.cluster.connections import Selection


def add_cluster_options(command: ArgumentParser) -> None:
    command.add_argument("--env", required=True, help="the environment whose clusters to reach")
    command.add_argument("--cluster", help="only this one of them")
    command.add_argument("--kubeconfig", metavar="FILE", help="default: KUBECONFIG, or ~/.kube/config")
    help = "default: the Cluster's context, or else the one with its name or its server"
    command.add_argument("--context", metavar="NAME", help=help)


def add_fetch_option(command: ArgumentParser) -> None:
    help = "take the release that this clone has, without asking the remote"
    command.add_argument("--no-fetch", dest="fetch", action="store_false", help=help)


def selection(arguments: Namespace) -> "Selection":
    # Imported here because --help reads this module.
    from gpuplane.cluster.connections import Selection

    return Selection(arguments.env, arguments.cluster, arguments.kubeconfig, arguments.context)
