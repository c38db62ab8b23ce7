"""The docs state the least versions that `doctor` checks."""

import re

from gpuplane.live.doctor import versions
from gpuplane.model.platform_kinds import LEAST_KUBERNETES
from tests.support.repo import PROJECT


def test_the_docs_have_each_least_version():
    section = (
        (PROJECT / "docs/clusters.md").read_text("utf-8").partition("## Versions")[2].partition("\n## ")[0]
    )
    rows = re.findall(r"^\| `?([^|`]+)`? \| ([0-9.]+) \| ([^|]+) \|", section, re.MULTILINE)
    checked = [
        ("Kueue", versions.KUEUE_FOR_DEVICES, "deviceClass"),
        ("Kueue", versions.KUEUE_FOR_SHARED_NODES, "topology"),
        ("Kueue", versions.KUEUE_FOR_RUNTIME_PATCHES, "Trainer"),
        *(("Kueue", least, f"more than {most} pod") for most, least in versions.KUEUE_FOR_POD_SETS.items()),
        ("Argo CD", versions.LEAST_ARGOCD, ""),
        ("kubeflow-trainer", versions.TRAINER_WITH_RUNTIME_PATCHES, ""),
        *((name, operator.least, "Kueue") for name, operator in versions.OPERATORS.items()),
    ]
    assert ("Kubernetes", LEAST_KUBERNETES, "everything") in rows
    assert ("kuberay", versions.KUBERAY_WITH_TOKENS) in [row[:2] for row in rows]
    for program, least, words in checked:
        assert [row[1] for row in rows if row[0] == program and words in row[2]] == [versions.spelled(least)]
