"""The commands that help an author: `explain` and `completion`."""

from argparse import ArgumentTypeError, Namespace

from gpuplane.cli.commands import Commands, component_name, name
from gpuplane.cli.console import find_repository, print_result, repository, today
from gpuplane.model.errors import UsageError


def add_commands(commands: Commands) -> None:
    summary = "describe a type, trait or rule, or show what a component renders and why"
    examples = ("", "training-job", "checkpoint.path", "quota-exceeded", "nlp/chat --env prod")
    explain = commands.add("explain", _explain, summary, examples)
    help = "TYPE[.PARAMETER], TRAIT[.PARAMETER], RULE or TENANT/COMPONENT; default: list the topics"
    explain.add_argument("topic", metavar="TOPIC", nargs="?", help=help)
    help = "show the component in this environment; default: the last one that it is promoted to"
    explain.add_argument("--env", type=name, help=help)

    summary = "print a shell script for tab completion of commands and names"
    completion = commands.add("completion", _completion, summary, ("bash", "fish"), formats=())
    completion.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell that you use")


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
