"""Components that fail in real containers, each in the way that it is named for, and a member who looks at them."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.containers.bench import NAMESPACE, SMALL, Bench, new_repo
from tests.live.scenes import Scene
from tests.support.git import GitRepo
from tests.testbed.client import ref
from tests.testbed.kueue_records import admission
from tests.testbed.processes import LOOPBACK

UNDER_ROOT = "ghcr.io/acme/python-under-root:v1"
REGISTRY_PORT = 5000
"""In the sandbox's own network, where nothing else listens."""
REGISTRY = f"localhost:{REGISTRY_PORT}"
NODE_GPUS = 16
STAY = "trap exit TERM; sleep 9999 & wait"
DATA = {"volumes": {"data": "/data"}}
SERVICE = {"type": "inference-service", "port": 8000, "probes": {"startup": {"period": "1s"}}}


def shell(script, **more):
    return {"command": ["sh", "-c", script], **more}


def once(script):
    """A script that does this on each rank's first try, and then stays."""
    marker = "/data/$NAME-$PET_NODE_RANK"
    return f"if [ ! -e {marker} ]; then touch {marker}; {script}; fi; {STAY}"


COMPONENTS = {
    "whole-path": {"image": UNDER_ROOT, "command": ["/root/conda/bin/python"]},
    "on-path": {"image": UNDER_ROOT, "command": ["python"]},
    "interpreter": {"image": UNDER_ROOT, "command": ["train"]},
    "entrypoint": {"image": UNDER_ROOT, "command": ["entrypoint"]},
    "as-root": {"image": UNDER_ROOT, "command": ["entrypoint"], "traits": ["run-as-root"]},
    "no-interpreter": {"image": UNDER_ROOT, "command": ["orphan"]},
    "no-program": {"command": ["/opt/train"]},
    "no-image": {"image": f"{REGISTRY}/absent:v1"},
    "no-secret": shell("true", envVars={"KEY": {"secret": "wandb", "key": "key"}}),
    "no-key": shell("true", envVars={"KEY": {"secret": "present", "key": "other"}}),
    "no-mount": shell("true", secrets={"keys": "/keys"}),
    "over-share": shell(f"head -c 3000000 /dev/zero > /tmp/cache; {STAY}"),
    "segfault": shell("sh -c 'kill -SEGV $$$$'; exit $?"),
    "bad-init": shell("true", init=[{"name": "fetch", **shell("echo no such dataset; exit 4")}]),
    "bad-sidecar": shell(STAY, sidecars=[{"name": "board", "cpu": "10m", **shell("sleep 1; exit 5")}]),
    "good-sidecar": shell("exit 3", sidecars=[{"name": "board", "cpu": "10m", "command": ["sleep", "999"]}]),
    "retried": shell(once("echo loss is NaN > /dev/termination-log; exit 6"), retries=2, **DATA),
    "gang": shell(
        once(
            "until [ -e /data/gang-0 -a -e /data/gang-1 ]; do sleep 0.2; done; "
            "[ $PET_NODE_RANK = 1 ] && exit 3; sleep 4; exit 1"
        ),
        gpus=2,
        nodes=2,
        retries=1,
        **DATA,
    ),
    "rates": shell(
        'echo "$LR $SEED" >> $CHECKPOINT_DIR/tries; [ $TRIAL != 2 -o -e /data/fixed ] || exit 9',
        type="sweep",
        grid={"SEED": ["1", "2"], "LR": ["0.10", "1e-4"]},
        parallel=2,
        traits=[{"checkpoint": {"volume": "data", "retries": 0}}],
        **DATA,
    ),
    "chat": shell(
        "[ -d /root ] && echo the weights do not load && exit 7; exec httpd -f -p 8000",
        traits=[{"canary": {"image": UNDER_ROOT}}],
        **SERVICE,
    ),
    "deaf": shell(STAY, **SERVICE, startupTimeout="2s", gracePeriod="10s"),
    "unstartable": {"image": UNDER_ROOT, "command": ["/root/conda/bin/python"], **SERVICE},
}
LATER = {
    "rejected": shell("true", gpus=NODE_GPUS),
    "fills-disk": shell(f"head -c 50000000 /dev/zero > /tmp/cache; {STAY}"),
}


def sources(root, components):
    repo = new_repo(root)
    repo.set("platform/lab.yaml", "lab", registries=["ghcr.io/acme", REGISTRY])
    repo.set("platform/lab.yaml", "gpu", node={"gpus": NODE_GPUS, "cpu": 2, "memory": "8Gi"})
    quota = {"prod": {"gpu": 2 * NODE_GPUS}}
    repo.set("tenants/team/tenant.yaml", "team", quota=quota, traits=["run-as-root"], podSecurity="baseline")
    volume = {"type": "volume", "env": "prod", "size": "1Gi", "storageClass": "shared"}
    repo.add("tenants/team/data.yaml", "Component", "data", volume)
    for name, own in components.items():
        spec = {"type": "training-job", "env": "prod", "image": SMALL, "gpus": 1, "envVars": {"NAME": name}}
        spec |= {} if "port" in own else {"retries": 0, "gracePeriod": "1s"}
        repo.add(f"tenants/team/{name}.yaml", "Component", name, spec | own)
    return repo


@dataclass
class Watched:
    """A bench whose repository is published."""

    bench: Bench
    scene: Scene

    @classmethod
    def published(cls, bench):
        watched = cls(bench, Scene(bench.plane, GitRepo.of(bench.repo)))
        watched.publish()
        own = [
            obj for obj in watched.scene.rendered if "cost/component" not in obj["metadata"].get("labels", {})
        ]
        for obj in sorted(own, key=lambda obj: obj["kind"] != "Namespace"):
            bench.client.apply(obj, force=True)
            if obj["kind"] == "ResourceQuota":
                bench.client.wait(obj, "to be counted", lambda live: live["status"].get("used"))
        bench.client.create(ref("v1", "Secret", "present", NAMESPACE) | {"stringData": {"key": "x"}})
        return watched

    def publish(self):
        result = self.scene.repo.run("publish", "prod")
        assert result.code == 0, result.out + result.err
        self.scene = Scene(self.bench.plane, self.scene.repo)

    def start(self, *components):
        """Applies what is published. Without Kueue, each Job gets the Workload that Kueue would admit."""
        for obj in (obj for name in components for obj in self.scene.objects_of(name)):
            self.bench.apply(obj)
            if obj["kind"] == "Job" and not self.bench.has_kueue:
                self.scene.kueue.write(self.bench.client.get(obj), *admission())

    def until(self, name, condition):
        """What a member is told about a component, once that meets the condition."""
        seen = {}

        def reached():
            seen.update(self.scene.component("team", name))
            return condition(seen)

        try:
            self.bench.wait(f"the status of {name}", reached, timeout=120)
        except TimeoutError as error:
            raise AssertionError(f"the last status of {name} was {seen}") from error
        return seen

    def page(self, name):
        result = self.scene.run("status", f"team/{name}", member=["team"])
        assert result.code == 0, result.err
        return result.out


class _NoImages(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(404)

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


@contextmanager
def empty_registry():
    with HTTPServer((LOOPBACK, REGISTRY_PORT), _NoImages) as registry:
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            registry.shutdown()
