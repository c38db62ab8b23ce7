"""A run that a raw manifest or a trait shapes is held to its publication like any other."""

from tests.release.small import add_run, add_service, add_tenant, add_volume, publish, runs

RAW = """
type: manifest
env: dev
reason: A test.
lifecycle: run
gpus: 1
objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: raw}
    spec:
      template:
        spec:
          restartPolicy: Never
          volumes: [{name: input, persistentVolumeClaim: {claimName: corpus}}]
          containers:
            - name: app
              image: ghcr.io/acme/raw:VERSION
              resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 1Gi, nvidia.com/gpu: 1}}
"""


def add_raw_run(repo, version):
    add_tenant(repo, "nlp", types=["manifest"])
    add_volume(repo, "nlp", "corpus")
    return repo.add("tenants/nlp/raw.yaml", "Component", "raw", RAW.replace("VERSION", f"v{version}"))


def test_a_rollback_does_not_revive_a_raw_run(live):
    for version in (1, 2):
        add_raw_run(live, version)
        add_service(live, "nlp", "chat", version)
        publish(live)
    running = runs(live, "dev", "nlp")
    live.report("rollback", "dev", "--tenant", "nlp")
    assert runs(live, "dev", "nlp") == running
    assert b"chat:v1" in live.workloads("dev", "nlp")["chat"]


def test_a_volume_must_stay_however_a_published_run_mounts_it(live):
    raw = add_raw_run(live, 1)
    add_volume(live, "nlp", "saves")
    saving = add_run(live, "nlp", "saving", more="traits: [checkpoint: {volume: saves}]", env="dev")
    publish(live)
    live.remove("tenants/nlp/corpus.yaml")
    live.remove("tenants/nlp/saves.yaml")
    assert live.check("--env", "dev").places == [("in-use", raw, 18), ("in-use", saving, 7)]
