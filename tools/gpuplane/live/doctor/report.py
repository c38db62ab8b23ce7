"""Formats what `doctor` found, what passed and what it could not check, as text and as JSON data."""

from collections.abc import Sequence
from dataclasses import asdict

from gpuplane.live.doctor.results import Checkup
from gpuplane.model.values import Json
from gpuplane.write.findings_data import records
from gpuplane.write.findings_text import as_text, tally
from gpuplane.write.terminal import counted, one_line, styled


def checkup_text(checkup: Checkup, colour: bool) -> str:
    lines = [
        f"{styled(f'not checked[{part.check}]', 'warning', colour)}: {one_line(part.reason)}"
        for part in checkup.unchecked
    ]
    skipped = len({part.check for part in checkup.unchecked})
    parts = (tally(checkup.findings), f"{counted(len(checkup.passed), 'check')} passed")
    summary = ", ".join(filter(None, (*parts, f"{skipped} not checked" if skipped else "")))
    lines.append(one_line(f"Cluster {checkup.cluster} (context {checkup.context}): {summary}."))
    return as_text(checkup.findings, colour) + "\n".join(lines) + "\n"


def checkups_data(checkups: Sequence[Checkup]) -> Json:
    return {
        "findings": [
            record | {"cluster": checkup.cluster}
            for checkup in checkups
            for record in records(checkup.findings)
        ],
        "clusters": [
            {
                "cluster": checkup.cluster,
                "context": checkup.context,
                "passed": list(checkup.passed),
                "notChecked": list(map(asdict, checkup.unchecked)),
            }
            for checkup in checkups
        ],
    }
