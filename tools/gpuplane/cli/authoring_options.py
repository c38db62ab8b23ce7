"""The flags of `init`, `new` and `set`."""

import re
from argparse import ArgumentParser, ArgumentTypeError

from gpuplane.cli.commands import Commands, component_name, name, tenant_or_component


def add_authoring_commands(commands: Commands) -> None:
    summary = "start a repository, or bring its catalogue up to date"
    init = commands.add(
        "init", "starting:init", summary, ("gpu-platform --owner @acme/platform", "--upgrade")
    )
    init.add_argument("folder", metavar="DIR", nargs="?")
    init.add_argument("--repository", metavar="URL", help="where Argo CD will read it; default: its remote")
    _repeated(init, "--owner", "who reviews the platform, such as @acme/platform")
    _repeated(init, "--registry", "where images may come from, such as ghcr.io/acme")
    init.add_argument("--empty", action="store_true", help="no sample cluster or tenant, as before an import")
    init.add_argument(
        "--source", metavar="REQUIREMENT", help="what the workflows install; default: this gpuplane"
    )
    init.add_argument("--upgrade", action="store_true", help="bring the newer catalogue, keeping local edits")
    init.add_argument("--dry-run", action="store_true", help="with --upgrade: only show what it does")
    init.add_argument("--yes", action="store_true", help="with --upgrade: do not ask")

    new = commands.group("new", "write a tenant or a component, if the gate passes it")
    examples: tuple[str, ...] = (
        "vision",
        "nlp --owner @acme/nlp --quota dev/h100=4 --quota prod/h100=8 storage=1Ti",
    )
    tenant = new.add("tenant", "authoring:new_tenant", "write a Tenant", examples)
    tenant.add_argument("name", metavar="NAME", type=name)
    _repeated(tenant, "--owner", "who reviews its components; default: the platform's owners")
    _repeated(tenant, "--group", "a group of cluster users who are its members; default: its name")
    tenant.add_argument("--cost-center", help="default: its name")
    help = "guaranteed GPUs; may be repeated; default: one, in the first environment"
    tenant.add_argument(
        "--quota", metavar="ENV/HARDWARE=GPUS", type=_quota, action="append", default=[], help=help
    )

    examples = ("nlp/sft --image ghcr.io/acme/sft:v3 --gpus 4", "nlp/data --type volume size=200Gi")
    component = new.add("component", "authoring:new_component", "write a Component", examples)
    component.add_argument("target", metavar="TENANT/NAME", type=component_name)
    component.add_argument("--type", default="training-job", help="default: %(default)s")
    _repeated(component, "--env", "where it runs; default: the tenant's first environment")
    component.add_argument("--image", help="from one of the platform's registries, with a tag or a digest")
    component.add_argument("--gpus", type=int, help="default: 1")

    examples = (
        "nlp/chat --env staging --tag 1.9.0",
        "nlp/sft gpus=8 envVars.MODE=full",
        "nlp quota.dev.h100=16",
    )
    summary = "change values of a component or tenant, keeping comments and layout"
    change = commands.add("set", "authoring:set_values", summary, examples)
    change.add_argument("target", metavar="TENANT[/COMPONENT]", type=tenant_or_component)
    change.add_argument("--env", type=name, help="change it in this environment alone")
    change.add_argument("--tag", type=_tag, help="give its image this tag, or this sha256: digest")

    for each in (tenant, component, change):
        each.add_argument("assignments", metavar="KEY=VALUE", nargs="*", help="fields of its spec")
        each.add_argument("--force", action="store_true", help="write it even if the gate refuses it")


def _repeated(command: ArgumentParser, flag: str, help: str) -> None:
    command.add_argument(flag, action="append", default=[], help=f"{help}; may be repeated")


def _tag(text: str) -> str:
    """An empty one is most often a pipeline's variable that was not set."""
    if not text or "/" in text:
        raise ArgumentTypeError(f"{text!r} is not a tag or a digest. For a whole image, set image=IMAGE:TAG")
    return text


def _quota(text: str) -> tuple[str, str, int]:
    if not (match := re.fullmatch("([^/=]+)/([^/=]+)=([0-9]{1,7})", text)):
        raise ArgumentTypeError(f"{text!r} is not ENV/HARDWARE=GPUS, such as dev/h100=4")
    return match[1], match[2], int(match[3])
