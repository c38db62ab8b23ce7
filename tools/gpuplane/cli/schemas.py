"""`schemas pull`."""

from argparse import Namespace
from dataclasses import asdict

from gpuplane.cli.cluster_options import selection
from gpuplane.cli.console import print_json, repository
from gpuplane.live.schemas import pull as schemas
from gpuplane.write.terminal import counted


def pull(arguments: Namespace) -> int:
    results = schemas.pull(repository(arguments), selection(arguments))
    if arguments.format == "json":
        print_json({"clusters": list(map(asdict, results))})
        return 0
    for each in results:
        changed = f"{counted(len(each.changed), 'file')} changed" if each.changed else "nothing changed"
        print(f"Pulled {counted(len(each.kinds), 'kind')} from {each.cluster} into {each.folder}: {changed}.")
        if each.absent:
            print(f"  Not installed there: {', '.join(each.absent)}")
    if any(each.changed for each in results):
        print("Run gpuplane check, then commit the files.")
    return 0
