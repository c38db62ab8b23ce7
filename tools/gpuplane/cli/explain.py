"""`explain`."""

from argparse import ArgumentTypeError, Namespace

from gpuplane.cli.commands import component_name
from gpuplane.cli.console import print_json, repository, repository_if_any, today, use_colour
from gpuplane.explain import topics as explaining
from gpuplane.explain.components import explain_component
from gpuplane.explain.report import Explanation, explanation_data, explanation_text
from gpuplane.model.errors import UsageError


def explain(arguments: Namespace) -> int:
    found: Explanation
    if "/" in (arguments.topic or ""):
        try:
            tenant, name = component_name(arguments.topic)
        except ArgumentTypeError as error:
            raise UsageError(str(error)) from None
        found = explain_component(repository(arguments), tenant, name, arguments.env, today())
    elif arguments.env:
        raise UsageError("--env is for a component, named as TENANT/COMPONENT")
    else:
        found = explaining.explain(repository_if_any(arguments), arguments.topic)
    if arguments.format == "json":
        print_json(explanation_data(found))
    else:
        print(explanation_text(found, use_colour()), end="")
    return 0
