"""What `doctor` found, passed and could not check."""

from collections.abc import Sequence
from dataclasses import asdict

from gpuplane.live.doctor.results import Checkup
from gpuplane.model.values import Json
from gpuplane.write.findings_data import records
from gpuplane.write.findings_text import as_text, tally
from gpuplane.write.terminal import counted, one_line, styled


def checkup_text(checkup: Checkup, colour: bool) -> str:
    lines = [
        f"{styled(f'not checked[{each.check}]', 'warning', colour)}: {one_line(each.reason)}"
        for each in checkup.unchecked
    ]
    skipped = len({each.check for each in checkup.unchecked})
    parts = (tally(checkup.findings), f"{counted(len(checkup.passed), 'check')} passed")
    summary = ", ".join(filter(None, (*parts, f"{skipped} not checked" if skipped else "")))
    lines.append(one_line(f"Cluster {checkup.cluster} (context {checkup.context}): {summary}."))
    return as_text(checkup.findings, colour) + "\n".join(lines) + "\n"


def checkups_data(checkups: Sequence[Checkup]) -> Json:
    return {
        "findings": [
            record | {"cluster": each.cluster} for each in checkups for record in records(each.findings)
        ],
        "clusters": [
            {
                "cluster": each.cluster,
                "context": each.context,
                "passed": list(each.passed),
                "notChecked": list(map(asdict, each.unchecked)),
            }
            for each in checkups
        ],
    }
