"""Submits an entrypoint, shows its log, and submits it again to a head that Kubernetes has replaced.

KubeRay takes the outcome from Ray once this has exited with 0. A job that has not ended by then has failed.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPException
from urllib.error import HTTPError

from cluster import MOST_RESTARTS, ask, pod_names, say

# KubeRay fails a job for good, whatever retries it has left, when its head has not answered for 300 seconds.
PATIENCE = 220
dashboard, job = os.environ["RAY_DASHBOARD_ADDRESS"], os.environ["RAY_JOB_SUBMISSION_ID"]
heads = []


def status():
    try:
        return ask(dashboard, f"jobs/{job}")["status"]
    except HTTPError as error:
        if error.code != 404:
            raise
    if not (head := pod_names(dashboard, head=True)):
        raise OSError("the head is still starting")
    if head in heads:
        say("the head crashed; if it ran out of memory, raise head.memory")
        sys.exit()
    if len(heads) > MOST_RESTARTS:
        say(f"the head's pod was replaced {len(heads)} times")
        sys.exit()
    if heads:
        say("the head's pod was replaced, so the command starts again without using a retry")
    try:
        ask(dashboard, "jobs/", {"submission_id": job, "entrypoint": sys.argv[1]})
    finally:
        # The job may be there although the answer was lost.
        ask(dashboard, f"jobs/{job}")
        heads.append(head)
    return "NEW"


def follow():
    own = {
        "RAY_ADDRESS": f"http://{dashboard}",
        "RAY_API_SERVER_ADDRESS": f"http://{dashboard}",
        "no_proxy": "*",
    }
    return subprocess.Popen(["ray", "job", "logs", "--follow", job], env={**os.environ, **own})


signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
log, answered = None, time.monotonic()
while True:
    try:
        state, answered = status(), time.monotonic()
    except (OSError, HTTPException) as error:
        if time.monotonic() > answered + PATIENCE:
            say(f"the head has not answered for {PATIENCE} seconds: {error}")
            break
    else:
        if log and state == "NEW":
            log.kill()
        if not log or state == "NEW" or log.poll():
            log = follow()
        if state in ("SUCCEEDED", "FAILED", "STOPPED"):
            with suppress(subprocess.TimeoutExpired):
                log.wait(120)
            break
    time.sleep(2)
