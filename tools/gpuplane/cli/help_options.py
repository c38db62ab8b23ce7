"""The flags of the commands that help an author: `explain` and `completion`."""

from gpuplane.cli.commands import Commands, name


def add_help_commands(commands: Commands) -> None:
    summary = "say what a type, trait or rule is, or what becomes of a component"
    examples = ("", "training-job", "checkpoint.path", "quota-exceeded", "nlp/chat --env prod")
    explain = commands.add("explain", "explain:explain", summary, examples)
    help = "TYPE or TRAIT, perhaps with .PARAMETER; RULE; or TENANT/COMPONENT; default: list them"
    explain.add_argument("topic", metavar="TOPIC", nargs="?", help=help)
    explain.add_argument("--env", type=name, help="for a component; default: the last that it is promoted to")

    summary = "print the script that completes commands and names in a shell"
    completion = commands.add("completion", "completion:script", summary, ("bash", "fish"), formats=())
    completion.add_argument("shell", choices=("bash", "zsh", "fish"))
