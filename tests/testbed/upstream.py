"""Other projects' files, which tests read from a folder outside the repository."""

import os
from functools import cache
from pathlib import Path

import pytest
import yaml

REPOSITORY = Path(__file__).resolve().parents[2]


def upstream(relative):
    """A path under GPUPLANE_TEST_DATA. Without it the test is skipped, or fails where CI is set."""
    path = Path(os.environ.get("GPUPLANE_TEST_DATA") or REPOSITORY.parent / "shared") / relative
    if not path.exists():
        reason = f"{path} is missing: set GPUPLANE_TEST_DATA to a folder that holds {relative}"
        if os.environ.get("CI"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)
    return path


def read_documents(files):
    loaded = (yaml.load_all(file.read_bytes(), yaml.CSafeLoader) for file in sorted(files))
    return [document for documents in loaded for document in documents if document]


@cache
def crds(project):
    """The CustomResourceDefinitions in `crds/PROJECT/`, as that project publishes them."""
    folder = upstream(f"crds/{project}")
    definitions = read_documents(folder.glob("*.yaml"))
    assert definitions, f"{folder} holds no CRD"
    return definitions


@cache
def all_crds(but=()):
    """Those that crds.txt lists, which is also what CI fetches. `but` leaves out projects."""
    lines = Path(__file__).with_name("crds.txt").read_text().splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    return read_documents(
        upstream(f"crds/{project}/{Path(path).name}") for project, _, _, path in rows if project not in but
    )
