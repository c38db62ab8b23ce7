"""A real Chromium, driven by Playwright."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.testbed.processes import check_servers_allowed

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    """Runs the browser for the length of the block. Without one the test is skipped, or fails where CI is set."""
    check_servers_allowed()
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    expect.set_options(timeout=60_000)  # Only a failure waits so long.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)
