"""Other projects' files, which tests read and the repository does not hold."""

import os
from functools import cache
from pathlib import Path

import pytest
import yaml

from tests.support.repo import PROJECT
from tests.testbed import fetch

BESIDE_THE_CHECKOUT = PROJECT.parent / "shared"


def upstream(pin):
    """Returns the path of a pinned file. Without it the test is skipped, or fails where CI is set."""
    if given := os.environ.get("GPUPLANE_TEST_DATA"):
        folder = Path(given)
        reason = f"GPUPLANE_TEST_DATA has no {pin.path}: add it, or unset the variable and run `make crds`"
    else:
        folder = fetch.FOLDER if pin.is_fetched(fetch.FOLDER) else BESIDE_THE_CHECKOUT
        reason = "files of other projects are missing or out of date: run `make crds`"
    if not (folder / pin.path).is_file():
        if os.environ.get("CI"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)
    return folder / pin.path


def read_documents(files):
    loaded = (yaml.load_all(file.read_bytes(), yaml.CSafeLoader) for file in sorted(files))
    return [document for documents in loaded for document in documents if document]


@cache
def crds(project):
    """Returns the CustomResourceDefinitions that crds.txt lists for one project."""
    pins = [pin for pin in fetch.read_pins("crds") if Path(pin.path).parent.name == project]
    assert pins, f"crds.txt lists nothing for {project}"
    return read_documents(map(upstream, pins))


def all_crds(but=()):
    """Returns those of every project in crds.txt. `but` leaves out projects."""
    projects = {Path(pin.path).parent.name for pin in fetch.read_pins("crds")}
    return [definition for project in sorted(projects - {*but}) for definition in crds(project)]
