"""`doctor`."""

from argparse import Namespace

from gpuplane.cli.cluster_options import selection
from gpuplane.cli.console import repository, use_colour
from gpuplane.model.errors import OutsideError
from gpuplane.model.findings import has_errors
from gpuplane.operations.doctor import examine
from gpuplane.reports.checkups import checkup_text, checkups_data
from gpuplane.reports.findings_data import json_text


def doctor(arguments: Namespace) -> int:
    checkups = examine(repository(arguments), selection(arguments))
    if arguments.format == "json":
        print(json_text(checkups_data(checkups)), end="")
    else:
        print("\n".join(checkup_text(each, use_colour()) for each in checkups), end="")
    if any(has_errors(each.findings) for each in checkups):
        return 1
    return (
        OutsideError.exit_code if any(part.forbidden for each in checkups for part in each.unchecked) else 0
    )
