"""`schemas editor`."""

from argparse import Namespace

from gpuplane.cli.console import repository
from gpuplane.operations.editors import editor_files
from gpuplane.reports.findings_data import json_text
from gpuplane.write.drafts import write_files


def write(arguments: Namespace) -> int:
    root = repository(arguments)
    files, notes = editor_files(root)
    write_files(root, files)
    if arguments.format == "json":
        print(json_text({"files": sorted(files), "notes": notes}), end="")
    else:
        print(f"Wrote {' and '.join(files)}." if files else "The schema is up to date.", *notes, sep="\n")
    return 0
