"""KServe's real storage library and model server run in the pod that `kserve-model` renders.

KServe's controller does not run. The test makes the Deployment that it would make.
"""

import http.server
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest

from tests.containers.traffic import ask, await_answer, url_of
from tests.testbed.client import ref
from tests.testbed.nodes.sandbox import GATEWAY

pytestmark = pytest.mark.large_images

IMAGE = "ghcr.io/acme/kserve:v1"
MODEL = """
import asyncio, pathlib, kserve

class Scaler(kserve.Model):
    async def predict(self, payload, headers=None):
        print("predicting", payload, flush=True)
        await asyncio.sleep(payload.get("seconds", 0))
        return {"predictions": [self.factor * number for number in payload["instances"]]}

model = Scaler("scaler")
model.factor, model.ready = int(pathlib.Path("/mnt/models/factor").read_text()), True
kserve.ModelServer().start([model])
"""


def deployment_of(service):
    """See `buildObjectMeta` and `createRawDefaultDeployment` in KServe's pkg/controller/v1beta1/inferenceservice."""
    pod, metadata = dict(service["spec"]["predictor"]), service["metadata"]
    name = f"{metadata['name']}-predictor"
    own = {"app": f"isvc.{name}"}
    merged = {key: metadata[key] | pod.pop(key, {}) for key in ("labels", "annotations")}
    merged["labels"] |= own
    del pod["maxReplicas"]
    spec = {"replicas": pod.pop("minReplicas"), "strategy": pod.pop("deploymentStrategy")}
    spec |= {"selector": {"matchLabels": own}, "template": {"metadata": merged, "spec": pod}}
    return ref("apps/v1", "Deployment", name, metadata["namespace"]) | {"spec": spec}


@contextmanager
def files_of(folder):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer((GATEWAY, 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{GATEWAY}:{server.server_port}"
        finally:
            server.shutdown()


def test_it_fetches_its_model_predicts_and_finishes_a_request_when_it_stops(bench, tmp_path):
    bench.deploy()
    bench.repo.set("platform/lab.yaml", "main", addons=[{"kserve": {"storageInitializer": IMAGE}}])
    (tmp_path / "factor").write_text("3")
    with files_of(tmp_path) as store:
        spec = {
            "type": "kserve-model",
            "env": "prod",
            "image": IMAGE,
            "gpus": 1,
            "storageUri": f"{store}/factor",
        }
        spec |= {"command": ["python", "/app/model.py"], "files": {"/app/model.py": MODEL}}
        bench.repo.add("tenants/team/scaler.yaml", "Component", "scaler", spec)
        result = bench.repo.render()
        deployment = deployment_of(result.one("InferenceService", "/scaler.yaml"))
        bench.apply(deployment)
        bench.apply(result.one("Service", "/scaler.yaml"))
        [pod] = bench.ready("scaler")
    url = f"{url_of(bench, 'scaler')}/v1/models/scaler"
    await_answer(bench, url)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(ask, f"{url}:predict", {"instances": [1, 2], "seconds": 12})
        bench.wait("the request to begin", lambda: "predicting" in bench.logs(pod, "kserve-container"))
        bench.client.patch(deployment, {"spec": {"replicas": 0}})
        assert json.loads(answer.result()) == {"predictions": [3, 6]}
