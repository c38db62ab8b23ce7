"""The tenants and components that the tests of status, rerun and retire share. No two components have one name."""

from tests.live.scenes import priced
from tests.support.repo import PROJECT, Repo

NLP_RUNS = """absent unseen fresh too-large odd provisioning slow-start reclaimed outranked urgent no-image no-secret
    no-mount refused crowded by-hand done broken greedy overdue paused leaving scattered no-racks lost-node
    stopping evened creating unbound unattached no-key no-program half-made evicted forgotten"""
OTHER_KINDS = {
    "gang": "training-job/examples/gang",
    "horovod": "training-job/examples/horovod",
    "pytorch": "training-job/examples/pytorch",
    "trainer": "training-job/examples/trainer",
    "tune": "ray-job/examples/tune",
    "llama": "llm-service/examples/two-nodes",
    "classifier": "kserve-model/examples/classifier",
    "nightly-eval": "scheduled-job/examples/nightly-eval",
    "datasets": "volume/examples/datasets",
}
SERVICE = "type: inference-service\ngpus: 1\nport: 8000"
SWEEP = (
    "type: sweep\ngpus: 1\ncommand: [train]\ngrid: {LR: [0.10, 1e-4], DEPTH: [2, 4]}\nparallel: 4\nretries: 0"
)
KEPT = (
    "\ufeff# Two runs.\r\n---\r\napiVersion: gpuplane.dev/v1\r\nkind: Component\r\nmetadata: {name: plain}\r\n"
    "spec:\r\n    type:  training-job   # the usual\r\n    env: [prod]\r\n    gpus: 1\r\n"
    "    image: 'ghcr.io/acme/app:v1'\r\n\r\n# Also tried in dev.\r\n---\r\n"
    "apiVersion: gpuplane.dev/v1\r\nkind: Component\r\nmetadata: {name: twice}\r\n"
    'spec: {type: training-job, env: [dev, prod], gpus: 1, retries: 0, image: "ghcr.io/acme/app:v1"}'
)


def sources(root):
    lab = priced(Repo.lab(root), spare=2)
    lab.add("environments/dev.yaml", "Environment", "dev", {"clusters": ["main"]})
    lab.tenant("nlp", "storage: 1Ti\nquota: {prod: {h100: {gpus: 64, lend: 0}}}")
    for name in NLP_RUNS.split():
        lab.component("nlp", name, "retries: 0")
    lab.component("nlp", "whole-node", "gpus: 8")
    lab.component("nlp", "pretrain", "gpus: 16")
    lab.component("nlp", "sandbox", "type: notebook\ngpus: 1\nport: 9999\ntoken: {secret: lab, key: my.key}")
    lab.component("nlp", "scratch", "type: notebook\ngpus: 1")
    lab.component("nlp", "chat", f"{SERVICE}\nreplicas: 2")
    for name in ("crashing", "stale", "loading", "scaled-down", "unwanted"):
        lab.component("nlp", name, SERVICE)
    for name in ("bound", "lost"):
        lab.component("nlp", name, "type: volume\nsize: 1Gi\nstorageClass: shared")

    lab.tenant("vision", "quota: {prod: {h100: 4}}")
    for name in ("hog", "second", "third", "pushing"):
        lab.component("vision", name, "gpus: 4")
    lab.tenant("owner", "quota: {prod: {h100: 8}}")
    for name in ("mine", "returning"):
        lab.component("owner", name, "gpus: 8")
    lab.tenant("frozen", "state: held\nquota: {prod: {h100: {gpus: 8, lend: 4}}}")
    lab.component("frozen", "held")
    for tenant, name in {"stuck": "drained", "bare": "early"}.items():
        lab.tenant(tenant, "quota: {prod: {h100: {gpus: 1, lend: 0}}}")
        lab.component(tenant, name)

    lab.tenant(
        "kinds",
        "storage: 2Ti\npodSecurity: baseline\negress: [object-store]\n"
        "quota: {prod: {h100: {gpus: 64, lend: 0}, cpu: {cpu: 8, memory: 32Gi}}}",
    )
    for name, example in OTHER_KINDS.items():
        lab.write(f"tenants/kinds/{name}.yaml", (PROJECT / f"components/{example}.yaml").read_bytes())

    lab.tenant("again", "quota: {prod: {h100: {gpus: 8, lend: 0}}}")
    for name in ("synced", "busy", "switched-off", "raced", "missing"):
        lab.component("again", name)
    lab.component("again", "server", SERVICE)

    lab.tenant(
        "tuning", "traits: [canary, expose]\nquota: {dev: {h100: 8}, prod: {h100: {gpus: 32, lend: 0}}}"
    )
    for name in ("under-way", "dead", "overtime", "flawless", "spared", "pinned"):
        lab.component("tuning", name, SWEEP)
    lab.component("tuning", "narrowed", f"{SWEEP}\nenv: [dev, prod]\nperEnv: {{prod: {{trials: [1, 3]}}}}")
    lab.component("tuning", "single")
    lab.component("tuning", "wobbly", SERVICE)
    canary = "{image: ghcr.io/acme/app:v2, weight: 5}"
    lab.component("tuning", "tried", f"{SERVICE}\ntraits: [expose, {{canary: {canary}}}]")

    lab.tenant("old", "quota: {dev: {h100: 8}, prod: {h100: {gpus: 8, lend: 0}}}")
    lab.write("tenants/old/runs.yaml", KEPT)
    for name in ("edited", "unfinished", "resting", "unsynced"):
        lab.component("old", name)
    lab.component("old", "lasting", SERVICE)
    lab.component("old", "aliased", "env: [dev, prod]\nperEnv: {dev: &same {retries: 0}, prod: *same}")
    return lab
