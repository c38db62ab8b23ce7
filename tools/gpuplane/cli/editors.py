"""`schemas editor`."""

from argparse import Namespace

from gpuplane.authoring.editors import editor_files
from gpuplane.cli.console import print_json, repository
from gpuplane.write.files import write_files


def write(arguments: Namespace) -> int:
    root = repository(arguments)
    files, notes = editor_files(root)
    write_files(root, files)
    if arguments.format == "json":
        print_json({"files": sorted(files), "notes": notes})
    else:
        print(f"Wrote {' and '.join(files)}." if files else "The schema is up to date.", *notes, sep="\n")
    return 0
