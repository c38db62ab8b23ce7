"""The whole command line, with the commands in the order in which --help lists them."""

from argparse import ArgumentParser

from gpuplane import __version__
from gpuplane.cli.authoring_options import add_authoring_commands
from gpuplane.cli.commands import Commands, add_repo_option
from gpuplane.cli.cost_options import add_cost_command
from gpuplane.cli.drift_options import add_drift_commands
from gpuplane.cli.gate_options import add_codeowners_command, add_gate_commands
from gpuplane.cli.help_options import add_help_commands
from gpuplane.cli.import_options import add_import_command
from gpuplane.cli.release_options import add_release_commands
from gpuplane.cli.schemas_options import add_schemas_commands
from gpuplane.cli.site_options import add_site_command
from gpuplane.cli.status_options import add_status_commands


def parser() -> ArgumentParser:
    root = ArgumentParser(
        prog="gpuplane",
        description="Run a shared GPU cluster from git.",
        epilog="Exit status: 0 success, 1 refusal, 2 misuse, 3 failure of something outside.",
    )
    root.add_argument("--version", action="version", version=f"gpuplane {__version__}")
    add_repo_option(root, None)
    commands = Commands(root)
    add_gate_commands(commands)
    add_release_commands(commands)
    add_status_commands(commands)
    add_drift_commands(commands)
    add_cost_command(commands)
    add_schemas_commands(commands)
    add_codeowners_command(commands)
    add_authoring_commands(commands)
    add_help_commands(commands)
    add_import_command(commands)
    add_site_command(commands)
    return root
