"""The flags of `import`."""

from gpuplane.cli.commands import Commands, name


def add_import_command(commands: Commands) -> None:
    summary = "turn existing Kueue objects into sources, and list all that differs"
    examples = ("kueue/*.yaml --dry-run", "--kubeconfig ~/.kube/config --env prod --cluster onprem")
    own = commands.add("import", "importing:run", summary, examples)
    own.add_argument(
        "files", metavar="FILE", nargs="*", help="YAML or JSON, a folder of them, or - for standard input"
    )
    own.add_argument("--kubeconfig", metavar="FILE", help="read the cluster of its current context")
    own.add_argument("--context", metavar="NAME", help="read the cluster of this context")
    own.add_argument(
        "--env", type=name, help="the environment to make or extend; default: prod, or the only one"
    )
    own.add_argument(
        "--cluster", type=name, help="the cluster to make or extend; default: the only one, or main"
    )
    own.add_argument("--dry-run", action="store_true", help="report, and write nothing")
