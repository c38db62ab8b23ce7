"""Raw objects on both sides of the API server's limits. The gate and the real server judge the same ones."""

from gpuplane.model.values import overlay

RESOURCES = {"requests": {"cpu": "1m", "memory": "12Mi"}, "limits": {"memory": "12Mi"}}
CONTAINER = {"name": "app", "image": "ghcr.io/acme/app:v1", "resources": RESOURCES}
INDEXED = {"completionMode": "Indexed"}
PER_INDEX = INDEXED | {"backoffLimitPerIndex": 1}
IGNORE = {"action": "Ignore", "onExitCodes": {"operator": "In", "values": [1]}}


def job(spec=None, pod=None, container=None, metadata=None):
    template = {
        "spec": {"restartPolicy": "Never", "containers": [CONTAINER | (container or {})]} | (pod or {})
    }
    body = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "a"},
        "spec": {"template": template},
    }
    return overlay(body, {"spec": spec or {}, "metadata": metadata or {}})


def _rule(**fields):
    return job({"podFailurePolicy": {"rules": [{"action": "Ignore", **fields}]}})


BOUNDARIES = {
    # The largest number that passes, and the object for a number.
    "parallelism": (100_000, lambda n: job(INDEXED | {"parallelism": n, "completions": 1})),
    "per-index": (100_000, lambda n: job(PER_INDEX | {"completions": n})),
    "failed": (5, lambda n: job(PER_INDEX | {"completions": 5, "maxFailedIndexes": n})),
    "failed-many": (10_000, lambda n: job(PER_INDEX | {"completions": 200_000, "maxFailedIndexes": n})),
    "rules": (20, lambda n: job({"podFailurePolicy": {"rules": [IGNORE] * n}})),
    "exit-codes": (255, lambda n: _rule(onExitCodes={"operator": "In", "values": [*range(1, n + 1)]})),
    "conditions": (
        20,
        lambda n: _rule(onPodConditions=[{"type": f"C{i}", "status": "True"} for i in range(n)]),
    ),
    "successes": (
        20,
        lambda n: job(INDEXED | {"completions": 1, "successPolicy": {"rules": [{"succeededCount": 1}] * n}}),
    ),
    "int32": (2**31 - 1, lambda n: job({"backoffLimit": n})),
    "hostname": (63, lambda n: job(pod={"hostname": "h" * n})),
    "subdomain": (63, lambda n: job(pod={"subdomain": "h" * n})),
    "servers": (3, lambda n: job(pod={"dnsConfig": {"nameservers": [f"192.0.2.{i}" for i in range(n)]}})),
    "searches": (32, lambda n: job(pod={"dnsConfig": {"searches": [f"s{i}.example" for i in range(n)]}})),
    "port-name": (15, lambda n: job(container={"ports": [{"name": "p" * n, "containerPort": 80}]})),
    "label-prefix": (253, lambda n: job(metadata={"labels": {f"{'p' * n}/key": "value"}})),
}
