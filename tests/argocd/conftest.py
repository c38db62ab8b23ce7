"""The tests of a file that use `stage` are the steps of one story. They run in order, in a network of their own."""

import os

import pytest

from tests.testbed import isolation
from tests.testbed.network_namespace import raise_loopback

pytest.register_assert_rewrite("tests.testbed.argocd_stage", "tests.argocd.steps")

from tests.testbed.argocd_stage import install_programs, staged  # noqa: E402


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    if "stage" not in getattr(item, "fixturenames", ()) or isolation.IS_ISOLATED or isolation.obstacle():
        return None
    install_programs()
    isolation.relay(item, nextitem)
    return True


def pytest_runtest_logreport(report):
    if isolation.IS_ISOLATED:
        isolation.record(report)


@pytest.fixture(scope="module")
def staging():
    """The arguments for `staged`. A module that needs some has a fixture of this name."""
    return {}


@pytest.fixture(scope="module")
def stage(servers, staging, tmp_path_factory):
    if not isolation.IS_ISOLATED:
        reason = f"Argo CD listens on every interface, and {isolation.obstacle()}"
        if os.environ.get("CI"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)
    raise_loopback()
    with staged(tmp_path_factory.mktemp("stage"), **staging) as ready:
        yield ready
