"""The commands that help an author: `explain` and `completion`."""

from argparse import ArgumentTypeError, Namespace

from gpuplane.cli.commands import Commands, component_name, name
from gpuplane.cli.console import find_repository, print_result, repository, today
from gpuplane.model.errors import UsageError


def add_commands(commands: Commands) -> None:
    summary = "say what a type, trait or rule is, or what becomes of a component"
    examples = ("", "training-job", "checkpoint.path", "quota-exceeded", "nlp/chat --env prod")
    explain = commands.add("explain", _explain, summary, examples)
    help = "TYPE or TRAIT, perhaps with .PARAMETER; RULE; or TENANT/COMPONENT; default: list them"
    explain.add_argument("topic", metavar="TOPIC", nargs="?", help=help)
    explain.add_argument("--env", type=name, help="for a component; default: the last that it is promoted to")

    summary = "print the script that completes commands and names in a shell"
    completion = commands.add("completion", _completion, summary, ("bash", "fish"), formats=())
    completion.add_argument("shell", choices=("bash", "zsh", "fish"))


def _explain(arguments: Namespace) -> int:
    from gpuplane.explain.components import explain_component
    from gpuplane.explain.report import Explanation, explanation_data, explanation_text
    from gpuplane.explain.topics import explain

    explanation: Explanation
    if "/" in (arguments.topic or ""):
        try:
            tenant, component = component_name(arguments.topic)
        except ArgumentTypeError as error:
            raise UsageError(str(error)) from None
        explanation = explain_component(repository(arguments), tenant, component, arguments.env, today())
    elif arguments.env:
        raise UsageError("--env is for a component, named as TENANT/COMPONENT")
    else:
        explanation = explain(find_repository(arguments), arguments.topic)
    print_result(explanation, arguments.format, json=explanation_data, text=explanation_text)
    return 0


def _completion(arguments: Namespace) -> int:
    import argcomplete

    print(argcomplete.shellcode(["gpuplane"], use_defaults=False, shell=arguments.shell))
    return 0
