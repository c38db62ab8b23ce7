"""The commands that start work without a pull request: `run` and `shell`."""

import sys
import threading
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from gpuplane.cli.commands import (
    Commands,
    add_cluster_options,
    add_fetch_option,
    count,
    name,
    non_empty,
    selection,
    tenant_or_run,
)
from gpuplane.cli.console import (
    INTERRUPTED,
    print_findings,
    print_json,
    published_repository,
    tell,
    today,
    use_colour,
    write_log,
)
from gpuplane.model.errors import GpuplaneError, OutsideError, UsageError

if TYPE_CHECKING:
    from gpuplane.live.runs.draft import Text
    from gpuplane.live.runs.submit import Prepared, Request, Submitter
    from gpuplane.live.runs.target import Target


def add_commands(commands: Commands) -> None:
    examples: tuple[str, ...] = (
        "nlp --env dev --image ghcr.io/acme/sft:v3 --gpus 2 --code . -- python train.py --lr 3e-4",
        "nlp/sft-run --env dev gpus=1 -- python train.py --debug",
        "-f experiment.yaml --detach",
    )
    run = commands.add(
        "run", _with_findings(_run), "start a run now, without a pull request, and follow it", examples
    )
    help = "the tenant, and perhaps a Component or an earlier run to take as a template"
    run.add_argument("target", metavar="TENANT[/TEMPLATE]", nargs="?", help=help)
    run.add_argument("-f", "--file", type=non_empty, help="a file with the Component to run")
    run.add_argument("--type", help="its catalogue type; default: training-job")
    help = "the start of its name; default: that of the template, the script or the image"
    run.add_argument("--name", type=name, help=help)
    modes = run.add_mutually_exclusive_group()
    modes.add_argument(
        "--detach", action="store_true", help="print its name and return, without following it"
    )
    modes.add_argument("--dry-run", action="store_true", help="print its objects, and reach no cluster")
    modes.add_argument(
        "--save", action="store_true", help="write it as a Component for a pull request, and run nothing"
    )

    examples = (
        "nlp/train-x7k2p --env dev",
        "nlp --env dev --image ghcr.io/acme/sft:v3 --gpus 1",
        "nlp/sft-run --env prod -- nvidia-smi",
    )
    summary = "open a shell in a running pod, or with --gpus in a new one that ends when you leave"
    shell = commands.add("shell", _with_findings(_shell), summary, examples, formats=())
    help = "what to enter; with --gpus, the tenant, and perhaps what to take the image and volumes from"
    shell.add_argument("target", metavar="TENANT[/RUN]", help=help)
    shell.add_argument(
        "--rank", "--trial", type=count, metavar="N", help="the pod with this number; default: the first"
    )
    shell.add_argument("--container", metavar="NAME", help="another container than the main one")
    shell.set_defaults(file=None, type=None, name=None, format="text")

    for parser in (run, shell):
        _add_pod_options(parser)
        add_cluster_options(parser, needs_env=parser is shell)
        add_fetch_option(parser)
        parser.usage = f"{parser.format_usage().removeprefix('usage: ').rstrip()} [-- COMMAND ...]"


def _add_pod_options(parser: ArgumentParser) -> None:
    parser.add_argument("assignments", metavar="KEY=VALUE", nargs="*", help="fields to set in its spec")
    parser.add_argument(
        "--image", type=non_empty, help="its image, from an allowed registry, with a tag or a digest"
    )
    parser.add_argument("--gpus", type=count, metavar="N", help="how many GPUs it asks for")
    help = "ship this folder's files, but for those that git ignores, and start among them"
    parser.add_argument("--code", metavar="DIR", type=non_empty, help=help)
    help = "keep the code on this volume; default: only above 5 MiB, on one that all nodes can write"
    parser.add_argument("--code-volume", metavar="NAME", type=name, help=help)


def _with_findings(handler: Callable[[Namespace], int]) -> Callable[[Namespace], int]:
    def handle(arguments: Namespace) -> int:
        from gpuplane.live.runs.draft import DraftError

        try:
            return handler(arguments)
        except DraftError as error:
            # Standard output is the run's, or its name, which a script may keep.
            with redirect_stdout(sys.stdout if arguments.format == "json" else sys.stderr):
                return print_findings(error.findings, arguments.format, "", "Refused, and nothing submitted")

    return handle


def _request(arguments: Namespace) -> "tuple[Submitter, Request]":
    from pathlib import Path

    from gpuplane.live.runs.draft import Changes
    from gpuplane.live.runs.submit import Request, Submitter

    words = [arguments.target, *arguments.assignments] if arguments.target else arguments.assignments
    tenant = template = None
    if words and "=" not in words[0]:
        try:
            tenant, template = tenant_or_run(words.pop(0))
        except ArgumentTypeError as error:
            raise UsageError(str(error)) from None
    if stray := next((word for word in words if "=" not in word), None):
        raise UsageError(f"{stray} is not KEY=VALUE. A command goes after --, as in: -- python train.py")
    file = _file(arguments.file) if arguments.file else None
    if file and template:
        raise UsageError("give either a template or --file, not both")
    if arguments.code_volume and not arguments.code:
        raise UsageError("--code-volume needs --code")
    tenant = _complete(arguments, tenant, file)
    fields = {
        key: value for key in ("type", "image", "gpus") if (value := getattr(arguments, key)) is not None
    }
    if twice := next((word for word in words if word.partition("=")[0] in fields), None):
        raise UsageError(f"give either --{twice.partition('=')[0]} or {twice}, not both")
    changes = Changes(arguments.name, fields, words, arguments.command)
    code = Path(arguments.code).expanduser() if arguments.code else None
    submitter = Submitter(
        published_repository(arguments), selection(arguments), tenant, arguments.fetch, today()
    )
    return submitter, Request(changes, template, file, code, arguments.code_volume)


def _file(path: str) -> "Text":
    from pathlib import Path

    from gpuplane.live.runs.draft import Text
    from gpuplane.model.tree import MAX_FILE_BYTES

    if path == "-":
        return Text("(standard input)", sys.stdin.buffer.read(MAX_FILE_BYTES + 1))
    if not Path(path).exists() or Path(path).is_dir():
        raise UsageError(f"there is no file {path}")
    with Path(path).open("rb") as file:
        return Text(path, file.read(MAX_FILE_BYTES + 1))


def _complete(arguments: Namespace, tenant: str | None, file: "Text | None") -> str:
    """Takes the tenant and the environment from the file where the command names none. Returns the tenant."""
    from gpuplane.live.runs.draft import declared_in

    owner, envs = declared_in(file) if file else (None, [])
    if not (tenant := tenant or owner):
        raise UsageError(
            "name the tenant, as in: gpuplane run TENANT" + (f" -f {file.file}" if file else " --env ENV")
        )
    if not arguments.env and len(envs) != 1:
        raise UsageError("say where to run it, with --env")
    arguments.env = arguments.env or envs[0]
    return tenant


def _run(arguments: Namespace) -> int:
    if arguments.save and arguments.code:
        raise UsageError(
            "a Component has no --code. Build the code into the image, and save it with that image."
        )
    if arguments.format == "json" and not (arguments.detach or arguments.dry_run or arguments.save):
        raise UsageError(
            "--format json needs --detach, --dry-run or --save, as the output is otherwise the run's"
        )
    submitter, request = _request(arguments)
    if arguments.save:
        return _save(submitter, request, arguments.format)
    prepared = _prepare(submitter, request, will_connect=not arguments.dry_run)
    if arguments.dry_run:
        return _print_objects(prepared, arguments.format)
    target = submitter.submit(prepared, tell)
    run, env = f"{submitter.tenant.name}/{target.name}", f"--env {submitter.env}"
    hints = f"To follow it: gpuplane logs {run} {env} -f\nTo cancel it: gpuplane cancel {run} {env}"
    try:
        if arguments.format == "json":
            where = {
                "env": submitter.env,
                "cluster": target.connection.cluster.name,
                "namespace": target.namespace,
            }
            print_json({"tenant": submitter.tenant.name, "name": target.name, **where})
        elif arguments.detach:
            print(run, flush=True)
            tell(*hints.split("\n"))
        else:
            tell(f"Submitted {run}.")
        target.observer()
        cleaning = threading.Thread(target=_clean_up, args=[target], daemon=True)
        cleaning.start()
        code = 0 if arguments.detach else _follow(target)
        cleaning.join()
    except (KeyboardInterrupt, OSError) as error:
        tell("", f"Detached. {run} goes on.", *hints.split("\n"))
        if isinstance(error, OSError):
            raise
        return INTERRUPTED
    except OutsideError as error:
        raise OutsideError(f"{error}\n{run} goes on.\n{hints}") from error
    return code


def _prepare(submitter: "Submitter", request: "Request", *, will_connect: bool = True) -> "Prepared":
    from gpuplane.write.findings_text import as_text

    prepared = submitter.prepare(request, will_connect=will_connect)
    print(as_text(prepared.build.findings), end="", file=sys.stderr)
    return prepared


def _clean_up(target: "Target") -> None:
    from gpuplane.live.runs.cleanup import clean_up

    # The next run tries again.
    with suppress(GpuplaneError):
        clean_up(target, datetime.now(UTC))


def _follow(target: "Target") -> int:
    """Follows a new run, and returns the exit code of the container that is to blame, as if it had run here."""
    from gpuplane.live.runs.follow import Choice, Logs
    from gpuplane.live.runs.waiting import described

    status = Logs(target, Choice(), write_log, tell).follow(is_new=True)
    tell(described(status))
    if status.state.phase == "succeeded":
        return 0
    cause = status.history.cause
    code = cause.exit_code if cause and status.state.phase == "failed" else None
    return code if code and 0 < code < 256 else 1


def _print_objects(prepared: "Prepared", format: str) -> int:
    from gpuplane.live.runs.code import amount
    from gpuplane.write.terminal import counted
    from gpuplane.write.yaml_text import documents

    if format == "json":
        print_json({"apiVersion": "v1", "kind": "List", "items": prepared.build.objects})
    else:
        print(documents(prepared.build.objects).decode(), end="")
    if (archive := prepared.archive) and (code := prepared.code):
        where = f"the volume {prepared.volume}" if prepared.volume else counted(len(code.secrets), "Secret")
        files = counted(len(archive.sizes), "file")
        tell(f"The code is {files}, {amount(archive.size)} compressed, and would go to {where}.")
    return 0


def _save(submitter: "Submitter", request: "Request", format: str) -> int:
    from gpuplane.live.runs.draft import Changes, drafted, read_component
    from gpuplane.live.runs.saving import save
    from gpuplane.model.findings import has_errors
    from gpuplane.write.findings_data import records
    from gpuplane.write.findings_text import as_text

    tenant, env = submitter.tenant.name, submitter.env
    component = read_component(submitter.source(request), tenant, env)
    text = drafted(component, Changes(), env, submitter.desired.catalogue)
    result = save(submitter.query.root, text, component, today())
    [path] = result.files
    if format == "json":
        print_json({"files": [path], "written": result.written, "findings": records(result.findings)})
        return int(has_errors(result.findings))
    if not result.written:
        return print_findings(result.findings, format, "")
    print(as_text(result.findings, use_colour()), end="")
    where = "" if "/" in path else f" Move it to tenants/{tenant}/ in the repository."
    print(f"Wrote {path}.{where} Open a pull request, and it runs once that is published.")
    return 0


def _shell(arguments: Namespace) -> int:
    from dataclasses import replace

    from gpuplane.cli.terminal import has_terminal, interact
    from gpuplane.live.runs.held import holding
    from gpuplane.live.runs.shell import open_session, pod_to_enter
    from gpuplane.live.runs.target import find_target

    submitter, request = _request(arguments)
    command, is_terminal = arguments.command, has_terminal()
    if arguments.gpus is None:
        if not request.template or request.code or replace(request.changes, command=()):
            raise UsageError("name a run to enter, as TENANT/RUN, or ask for a new pod with --gpus N")
        target = find_target(submitter.observer, request.template)
        pod = pod_to_enter(target, arguments.rank)
        return interact(open_session(target, pod, arguments.container, command, is_terminal=is_terminal))
    target = submitter.submit(_prepare(submitter, submitter.as_shell(request)), tell)
    tell(f"Submitted {submitter.tenant.name}/{target.name}. It ends when you leave.")
    with holding(target, tell) as pod:
        return interact(open_session(target, pod, arguments.container, command, is_terminal=is_terminal))
