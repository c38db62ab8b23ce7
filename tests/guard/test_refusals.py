"""What a rule must refuse in a pull request, the cluster refuses from a member's kubectl."""

import json
import re
import shutil
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

from gpuplane.engines.programs import engine
from gpuplane.gate.policy.inspection import inspect_policies
from gpuplane.model.platform_kinds import PLATFORM_KINDS
from gpuplane.model.values import overlay
from tests.support.repo import PROJECT
from tests.testbed.client import ApiError, ApiWarning
from tests.testbed.guard import bare_job
from tests.testbed.processes import wait_for
from tests.testbed.programs import program
from tests.unit.gate.policy.policy_samples import context, job, shipped

_LAST_LINE = "with input as item with data.gpuplane as changed\n"
_PRINT = '\tprint("EXAMPLE", json.marshal([rule, item, changes, count(found)]))\n'
BY_THE_ROLE = {
    "claim-sources",
    "inference-services",
    "known-kinds",
    "namespace-security",
    "namespaces",
    "queue-isolation",
    "rbac-roles",
    "rbac-subjects",
    "routes",
}
"""The rules on objects that a member cannot create at all."""


def examples_to_refuse(folder):
    """Each object in which a rule's own tests find something, with its rule, by how they change the context."""
    shutil.copytree(PROJECT / "policies", folder)
    fixtures = folder / "lib/fixtures_test.rego"
    assert _LAST_LINE in fixtures.read_text()
    fixtures.write_text(fixtures.read_text().replace(_LAST_LINE, _LAST_LINE + _PRINT))
    printed = subprocess.run(
        [engine("opa"), "test", "-v", folder], capture_output=True, text=True, check=True
    )
    found = defaultdict(list)
    for text in sorted(set(re.findall(r"EXAMPLE (.*)", printed.stdout))):
        rule, item, changes, findings = json.loads(text)
        if findings:
            found[json.dumps(changes)].append((rule.replace("_", "-"), item))
    return found


def with_context(guard, wanted):
    """The rendered guard, with the context of the rules' tests in place of the repository's."""
    objects = deepcopy(guard)
    [data] = (obj["data"] for obj in objects if obj["kind"] == "ConfigMap")
    for name in [name for name in data if name.startswith("gpuplane.")]:
        del data[name]
    data["context.json"] = json.dumps(json.loads(data["context.json"]) | {"gpuplane": wanted})
    return objects


def completed(item):
    """The tests leave out fields that no rule reads, and that the API server would ask for first."""
    group = PLATFORM_KINDS[item["kind"]].group if item["kind"] in PLATFORM_KINDS else ""
    item = {"apiVersion": f"{group}/v1".lstrip("/")} | item
    if item["kind"] == "PodMonitor":
        item["apiVersion"] = "monitoring.coreos.com/v1"
    return (
        overlay({"spec": {"template": {"spec": {"restartPolicy": "Never"}}}}, item)
        if item["kind"] == "Job"
        else item
    )


def is_marked_as_published(job):
    own = (holder["metadata"]["labels"] for holder in (job, job["spec"]["template"]))
    return any(
        "app.kubernetes.io/managed-by" in some or not some["gpuplane.dev/name"].startswith("run.")
        for some in own
    )


def test_every_example_of_every_rule(site, tmp_path):
    def kubectl(item, validate="false"):
        command = [
            program("kubectl"),
            f"--kubeconfig={site.plane.kubeconfig}",
            "--as=ada",
            "--as-group=nlp-team",
        ]
        options = [
            "create",
            "--dry-run=server",
            f"--validate={validate}",
            "--output=json",
            f"--cache-dir={tmp_path / 'cache'}",
            "-f",
            "-",
        ]
        return subprocess.run(
            [*command, *options], input=json.dumps(completed(item)), capture_output=True, text=True
        )

    def answers():
        try:
            return site.admin.acting_as("ada", "nlp-team").create(
                bare_job("a", "nlp-prod", "a"), dry_run=True
            )
        except (ApiError, ApiWarning) as error:
            return "denied the request" in str(error) or isinstance(error, ApiWarning)

    taken, by_name, count = [], set(), 0
    with site.other_guard(None), ThreadPoolExecutor(3) as pool:
        for changes, examples in examples_to_refuse(tmp_path / "policies").items():
            site.start_guard(with_context(site.guard, overlay(context(), json.loads(changes))))
            wait_for("the guard", answers)
            if changes == "{}":
                assert (control := kubectl(job())).returncode == 0, control.stderr
            for (rule, item), done in zip(
                examples, pool.map(kubectl, (item for _, item in examples)), strict=True
            ):
                assert "failed calling webhook" not in done.stderr, (rule, item, done.stderr)
                # Without validation, the guard gets to name its rule, and the server drops fields that do not exist.
                if done.returncode == 0 and kubectl(item, "strict").returncode == 0:
                    taken.append((rule, item, json.loads(done.stdout)))
                by_name |= {rule} if f"error[{rule}]" in done.stderr else set()
                count += 1
    for rule, item, stored in taken:
        if rule == "no-reruns":
            # Nothing starts a submitted run again, so it may expire.
            assert "ttlSecondsAfterFinished" in item["spec"]
        else:
            # The guard writes these two labels itself, so that `kubectl create job --from=cronjob/NAME` works.
            assert rule == "reserved-keys", item
            assert is_marked_as_published(item), item
            assert not is_marked_as_published(stored), stored
    assert set(inspect_policies(shipped()).rules) - by_name == BY_THE_ROLE
    assert count > 200
