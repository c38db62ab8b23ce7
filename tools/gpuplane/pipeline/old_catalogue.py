"""Adds the advice to upgrade to findings, while a repository's catalogue is older than this gpuplane.

gpuplane's own help assumes the catalogue that it ships. An older one may lack a field that the help names.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from gpuplane import __version__
from gpuplane.model import rules
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import Finding

VERSION_FILE = "components/_lib/version.txt"
"""Has the version of gpuplane that shipped the catalogue. That of gpuplane 0.1 has none."""
_DEPEND_ON_THE_CATALOGUE = (
    # With these a catalogue refuses what it does not know, whichever help or page led the author there.
    rules.UNKNOWN_TYPE,
    rules.UNKNOWN_TRAIT,
    rules.UNKNOWN_FIELD,
    rules.MISSING_FIELD,
    rules.INVALID_VALUE,
    # The help of these is known to need a newer catalogue.
    rules.VARIABLE_REFERENCE,
    rules.VOLUME_NOT_SHARED,
    rules.VOLUME_OUT_OF_REACH,
)
_ADVICE = (
    f"the catalogue is older than gpuplane {__version__}, so the platform team may have to run "
    "gpuplane init --upgrade first"
)


def with_upgrade_advice(findings: Iterable[Finding], catalogue: Catalogue) -> list[Finding]:
    """Returns the findings, with the advice in each of a tenant's that a newer catalogue may change."""
    shipped_by = catalogue.files.get(VERSION_FILE, b"").decode(errors="replace")
    if _numbers(shipped_by) >= _numbers(__version__):
        return list(findings)
    return [
        replace(finding, help="; ".join(filter(None, (finding.help, _ADVICE))))
        if finding.tenant and finding.rule in _DEPEND_ON_THE_CATALOGUE
        else finding
        for finding in findings
    ]


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"[0-9]{1,9}", version)[:3]]
