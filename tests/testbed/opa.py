"""A real OPA server on loopback."""

from contextlib import contextmanager, suppress

import urllib3

from gpuplane.engines.programs import engine
from tests.testbed.processes import LOOPBACK, free_port, server


@contextmanager
def opa_server(folder, *arguments):
    """Runs the server for the length of the block, and gives its URL. Its log goes into `folder`."""
    address = f"{LOOPBACK}:{free_port()}"
    command = [engine("opa"), "run", "--server", "--skip-version-check", f"--addr={address}", *arguments]

    def answers():
        with suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"http://{address}/health", timeout=30, retries=False).status

    with server(command, folder / "opa.log") as process:
        process.wait_for("OPA answers", answers)
        yield f"http://{address}"
