"""`import`."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from gpuplane.cli.console import repository, today, use_colour
from gpuplane.importing import run as importing
from gpuplane.importing.report import as_json, as_text
from gpuplane.model.errors import UsageError
from gpuplane.model.findings import has_errors

_SUFFIXES = (".yaml", ".yml", ".json")


def run(arguments: Namespace) -> int:
    root, live = repository(arguments), arguments.kubeconfig or arguments.context
    if not (arguments.files or live):
        raise UsageError("name the files to import, - for standard input, or a cluster with --kubeconfig")
    files = [each for name in arguments.files for each in _read(name)]
    request = importing.ImportRequest(files, arguments.env, arguments.cluster)
    if live:
        request = importing.from_cluster(request, arguments.kubeconfig, arguments.context)
    result = importing.run(root, request, today(), dry_run=arguments.dry_run)
    print(as_json(result) if arguments.format == "json" else as_text(result, use_colour()), end="")
    return int(has_errors(result.findings))


def _read(name: str) -> Iterator[tuple[str, bytes]]:
    if name == "-":
        yield "standard input", sys.stdin.buffer.read()
    elif Path(name).is_dir():
        paths = sorted(path for path in Path(name).rglob("*") if path.suffix in _SUFFIXES and path.is_file())
        if not paths:
            raise UsageError(f"{name} holds no YAML or JSON file")
        yield from ((str(path), path.read_bytes()) for path in paths)
    elif Path(name).exists():
        yield name, Path(name).read_bytes()
    else:
        raise UsageError(f"there is no file {name}")
