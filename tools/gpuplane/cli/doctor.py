"""`doctor`."""

from argparse import Namespace

from gpuplane.cli.cluster_options import selection
from gpuplane.cli.console import print_json, repository, use_colour
from gpuplane.live.doctor.examine import examine
from gpuplane.live.doctor.report import checkup_text, checkups_data
from gpuplane.model.errors import OutsideError
from gpuplane.model.findings import has_errors


def doctor(arguments: Namespace) -> int:
    checkups = examine(repository(arguments), selection(arguments))
    if arguments.format == "json":
        print_json(checkups_data(checkups))
    else:
        print("\n".join(checkup_text(each, use_colour()) for each in checkups), end="")
    if any(has_errors(each.findings) for each in checkups):
        return 1
    forbidden = any(part.forbidden for each in checkups for part in each.unchecked)
    return OutsideError.exit_code if forbidden else 0
