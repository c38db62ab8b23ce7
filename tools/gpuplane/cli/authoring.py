"""The commands that write and edit sources: `new` and `set`."""

import re
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from functools import partial

from gpuplane.cli.commands import (
    Commands,
    add_repeated_option,
    component_name,
    name,
    non_empty,
    tenant_or_component,
)
from gpuplane.cli.console import print_json, repository, today, use_colour
from gpuplane.model.errors import UsageError


def add_commands(commands: Commands) -> None:
    new = commands.group("new", "create the source file of a tenant or a component, if it passes the checks")
    examples: tuple[str, ...] = (
        "vision",
        "nlp --owner @acme/nlp --quota dev/h100=4 --quota prod/h100=8 storage=1Ti",
    )
    tenant = new.add("tenant", _new_tenant, "create a tenant: a team with its own quota", examples)
    tenant.add_argument("name", metavar="NAME", type=name, help="the new tenant's name")
    add_repeated_option(tenant, "--owner", "who reviews its components; default: the platform's owners")
    add_repeated_option(tenant, "--group", "a group of cluster users who are its members; default: its name")
    tenant.add_argument("--cost-center", help="the cost center that pays for its GPUs; default: its name")
    help = "the GPUs that it is guaranteed; may be repeated; default: one GPU, in the first environment"
    tenant.add_argument(
        "--quota", metavar="ENV/HARDWARE=GPUS", type=_quota, action="append", default=[], help=help
    )

    examples = ("nlp/sft --image ghcr.io/acme/sft:v3 --gpus 4", "nlp/data --type volume size=200Gi")
    component = new.add("component", _new_component, "create a job, service or other component", examples)
    component.add_argument("target", metavar="TENANT/NAME", type=component_name, help="its tenant and name")
    component.add_argument("--type", default="training-job", help="its catalogue type; default: %(default)s")
    add_repeated_option(component, "--env", "the environment to run in; default: the tenant's first")
    component.add_argument("--image", help="its image, from an allowed registry, with a tag or a digest")
    component.add_argument("--gpus", type=int, help="how many GPUs it asks for; default: 1")

    examples = (
        "nlp/chat --env staging --tag 1.9.0",
        "nlp/sft gpus=8 envVars.MODE=full",
        "nlp quota.dev.h100=16",
    )
    summary = "change values in a component's or tenant's file, keeping its comments and layout"
    change = commands.add("set", _set, summary, examples)
    change.add_argument("target", metavar="TENANT[/COMPONENT]", type=tenant_or_component, help="what to edit")
    change.add_argument("--env", type=name, help="change the values only in this environment")
    change.add_argument("--tag", type=_tag, help="give its image this tag, or this sha256: digest")

    for parser in (tenant, component, change):
        parser.add_argument("assignments", metavar="KEY=VALUE", nargs="*", help="fields to set in its spec")
        parser.add_argument("--force", action="store_true", help="write the file even if it fails the checks")


def _tag(text: str) -> str:
    if "/" in non_empty(text):
        raise ArgumentTypeError(f"{text!r} is not a tag or a digest. For a whole image, set image=IMAGE:TAG")
    return text


def _quota(text: str) -> tuple[str, str, int]:
    if not (match := re.fullmatch("([^/=]+)/([^/=]+)=([0-9]{1,7})", text)):
        raise ArgumentTypeError(f"{text!r} is not ENV/HARDWARE=GPUS, such as dev/h100=4")
    return match[1], match[2], int(match[3])


def _new_tenant(arguments: Namespace) -> int:
    from gpuplane.authoring.edit import new_tenant

    quota: dict[str, dict[str, int]] = {}
    for env, hardware, gpus in arguments.quota:
        quota.setdefault(env, {})[hardware] = gpus
    given = {
        "owners": arguments.owner,
        "groups": arguments.group,
        "costCenter": arguments.cost_center,
        "quota": quota,
    }
    draft = partial(new_tenant, repository(arguments), arguments.name, given, arguments.assignments)
    return _check_and_write(draft, arguments)


def _new_component(arguments: Namespace) -> int:
    from gpuplane.authoring.edit import new_component

    given = {field: getattr(arguments, field) for field in ("type", "env", "image", "gpus")}
    tenant, name = arguments.target
    draft = partial(new_component, repository(arguments), tenant, name, given, arguments.assignments)
    return _check_and_write(draft, arguments)


def _set(arguments: Namespace) -> int:
    from gpuplane.authoring.edit import set_in_component, set_in_tenant

    root, (tenant, name), assignments = repository(arguments), arguments.target, arguments.assignments
    if not (assignments or arguments.tag):
        raise UsageError("say what to set, as KEY=VALUE or with --tag")
    if name is None and (arguments.env or arguments.tag):
        raise UsageError(f"--env and --tag are for a component, named as {tenant}/NAME")
    if name is None:
        return _check_and_write(partial(set_in_tenant, root, tenant, assignments), arguments)
    draft = partial(set_in_component, root, tenant, name, assignments, env=arguments.env, tag=arguments.tag)
    return _check_and_write(draft, arguments)


def _check_and_write(draft: Callable[[], dict[str, bytes]], arguments: Namespace) -> int:
    from gpuplane.authoring.drafts import edit_sources
    from gpuplane.model.findings import has_errors
    from gpuplane.write.findings_data import records
    from gpuplane.write.findings_text import as_text, tally
    from gpuplane.write.terminal import one_line

    result = edit_sources(repository(arguments), draft, today(), force=arguments.force)
    paths = sorted(result.files)
    refused, names = has_errors(result.findings), one_line(" and ".join(paths))
    if arguments.format == "json":
        print_json({"files": paths, "written": result.written, "findings": records(result.findings)})
        return int(refused)
    print(as_text(result.findings, use_colour()), end="")
    if not result.files:
        print("The file already has these values, so nothing was written.")
    elif not result.written:
        print(
            f"Refused, and nothing written: {tally(result.findings)}. "
            "Fix it with KEY=VALUE, or write it anyway with --force."
        )
    elif refused:
        print(f"Wrote {names}, which the gate refuses: {tally(result.findings)}.")
    else:
        print(f"Wrote {names}. The gate passes it.")
    return int(refused)
