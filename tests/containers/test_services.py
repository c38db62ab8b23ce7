"""Services answer, roll and are scraped in real containers as the docs say."""

import re

import pytest

from tests.containers.bench import NAMESPACE
from tests.containers.traffic import ask, await_answer, steady, url_of
from tests.testbed.nodes.sandbox import machine_network
from tests.testbed.programs import program
from tests.testbed.prometheus import prometheus

pytestmark = pytest.mark.slow

# As most servers do, it closes its port at SIGTERM, and ends once it has answered the requests that it has.
SERVER = """
import http.server, os, signal, sys, time

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(float(self.path.partition("/wait/")[2] or 0))
        text = "waiting 3\\n" if self.path == "/stats?format=text" else os.environ["POD"]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass

with http.server.ThreadingHTTPServer(("", 8000), Handler) as server:
    server.daemon_threads = False
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    server.serve_forever()
"""


def write(bench, tag="v1", **more):
    spec = {
        "type": "inference-service",
        "env": "prod",
        "image": f"ghcr.io/acme/python:{tag}",
        "gpus": 1,
        "command": ["python", "/app/server.py"],
        "files": {"/app/server.py": SERVER},
        "envVars": {"POD": {"pod": "name"}},
        "probes": {"startup": {"period": "1s"}, "readiness": {"period": "1s"}},
    }
    bench.repo.add("tenants/team/web.yaml", "Component", "web", spec | more)


def names(pods):
    return {pod["metadata"]["name"] for pod in pods}


def test_a_service_rolls_and_scales_down_without_a_failed_request(bench):
    write(bench, replicas=2)
    bench.deploy()
    old, url = names(bench.ready("web", 2)), url_of(bench, "web")
    await_answer(bench, url)
    # The slow requests outlast the time before SIGTERM.
    with steady(url, url, *[f"{url}/wait/7"] * 3) as answers:
        bench.wait("both pods to answer", lambda: old <= set(answers))
        write(bench, "v2", replicas=2)
        bench.deploy()
        bench.wait("the old pods to go", lambda: not old & names(bench.pods("web")))
        new = names(bench.ready("web", 2))
        bench.wait("both new pods to answer", lambda: new <= set(answers))
        write(bench, "v2", replicas=1)
        bench.deploy()
        bench.wait("one pod to go", lambda: len(bench.pods("web")) == 1)
    assert set(answers) == old | new


def scrape_job(monitor, kubeconfig):
    """What the Prometheus operator makes of a PodMonitor, in its pkg/prometheus/promcfg.go."""

    def plain(label):
        return re.sub(r"\W", "_", label)

    spec, meta = monitor["spec"], "__meta_kubernetes_"
    [endpoint] = spec["podMetricsEndpoints"]
    kept = {f"pod_label_{plain(key)}": value for key, value in spec["selector"]["matchLabels"].items()}
    kept["pod_container_port_name"] = endpoint["port"]
    copied = {"namespace": "namespace", "pod_name": "pod"}
    copied |= {f"pod_label_{plain(key)}": plain(key) for key in spec["podTargetLabels"]}
    discovery = {"role": "pod", "kubeconfig_file": str(kubeconfig), "namespaces": {"names": [NAMESPACE]}}
    return {
        "job_name": monitor["metadata"]["name"],
        "kubernetes_sd_configs": [discovery],
        "metrics_path": endpoint["path"],
        "params": endpoint.get("params", {}),
        "scrape_interval": "1s",
        "sample_limit": spec["sampleLimit"],
        "relabel_configs": [
            *(
                {"action": "keep", "source_labels": [meta + key], "regex": value}
                for key, value in kept.items()
            ),
            *({"source_labels": [meta + key], "target_label": label} for key, label in copied.items()),
        ],
    }


def test_a_canary_shares_the_requests_and_autoscale_counts_only_the_stable_pods(bench, tmp_path):
    with machine_network():
        program("prometheus")
    bench.deploy()
    addons = ["keda", {"prometheus-operator": {"namespace": "monitoring", "url": "http://prometheus"}}]
    bench.repo.set("platform/lab.yaml", "main", addons=addons)
    traits = [
        {"canary": {"image": "ghcr.io/acme/python:v2"}},
        {"metrics": {"path": "/stats?format=text"}},
        {"autoscale": {"max": 2, "queueDepth": {"target": 1, "metric": "waiting"}}},
    ]
    write(bench, traits=traits)
    result = bench.repo.render()
    for obj in result.objects("/web.yaml"):
        if obj["kind"] in ("Deployment", "Service"):
            bench.apply(obj)
    job = scrape_job(result.one("PodMonitor", "/web.yaml"), bench.plane.kubeconfig)
    [trigger] = result.one("ScaledObject", "/web.yaml")["spec"]["triggers"]
    with prometheus(tmp_path, scrape=[job]) as metrics:
        pods = bench.ready("web", 2)
        canaries = names(pod for pod in pods if pod["spec"]["containers"][0]["image"].endswith(":v2"))
        shared, own = url_of(bench, "web"), url_of(bench, "web-canary")
        bench.wait("both to answer", lambda: {ask(shared, timeout=2) for _ in range(20)} == names(pods))
        await_answer(bench, own)
        assert len(canaries) == 1 and {ask(own) for _ in range(20)} == canaries
        bench.wait("both to be scraped", lambda: len(metrics.values("waiting")) == 2)
        assert metrics.values(trigger["metadata"]["query"]) == [({}, 3)]
