"""The command `import`, which turns existing Kueue objects into sources."""

import sys
from argparse import Namespace
from collections.abc import Iterator

from gpuplane.cli.commands import Commands, name
from gpuplane.cli.console import print_result, repository, today
from gpuplane.model.errors import UsageError

_SUFFIXES = (".yaml", ".yml", ".json")


def add_commands(commands: Commands) -> None:
    summary = "turn existing Kueue objects into sources, and list what would work differently"
    examples = ("kueue/*.yaml --dry-run", "--kubeconfig ~/.kube/config --env prod --cluster onprem")
    parser = commands.add("import", _import, summary, examples)
    help = "a YAML or JSON file of Kueue objects, a folder of such files, or - for standard input"
    parser.add_argument("files", metavar="FILE", nargs="*", help=help)
    parser.add_argument("--kubeconfig", metavar="FILE", help="import from this file's current context")
    parser.add_argument("--context", metavar="NAME", help="import from this kubeconfig context")
    help = "the environment to create or add to; default: prod, or the only one"
    parser.add_argument("--env", type=name, help=help)
    help = "the cluster to create or add to; default: the only one, or main"
    parser.add_argument("--cluster", type=name, help=help)
    parser.add_argument("--dry-run", action="store_true", help="print the report, but write no file")


def _import(arguments: Namespace) -> int:
    from gpuplane.importing.report import as_json, as_text
    from gpuplane.importing.run import ImportRequest, from_cluster, run
    from gpuplane.model.findings import has_errors

    root, live = repository(arguments), arguments.kubeconfig or arguments.context
    if not (arguments.files or live):
        raise UsageError("name the files to import, - for standard input, or a cluster with --kubeconfig")
    files = [file for argument in arguments.files for file in _read(argument)]
    request = ImportRequest(files, arguments.env, arguments.cluster)
    if live:
        request = from_cluster(request, arguments.kubeconfig, arguments.context)
    result = run(root, request, today(), dry_run=arguments.dry_run)
    print_result(result, arguments.format, json=as_json, text=as_text)
    return int(has_errors(result.findings))


def _read(argument: str) -> Iterator[tuple[str, bytes]]:
    """Yields the name and content of each file that one FILE argument stands for."""
    from pathlib import Path

    given = Path(argument)
    if argument == "-":
        yield "standard input", sys.stdin.buffer.read()
    elif given.is_dir():
        paths = sorted(path for path in given.rglob("*") if path.suffix in _SUFFIXES and path.is_file())
        if not paths:
            raise UsageError(f"{argument} contains no YAML or JSON file")
        yield from ((str(path), path.read_bytes()) for path in paths)
    elif given.exists():
        yield argument, given.read_bytes()
    else:
        raise UsageError(f"there is no file {argument}")
