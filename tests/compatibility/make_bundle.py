"""Makes the stored repository with a released gpuplane.

    python -m tests.compatibility.make_bundle OLD_PROGRAM BUNDLE

The stored bundle is a record of what that release wrote. Never make it again with newer code.
"""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.release.small import ENVS, EVERYWHERE, add_run, add_service, add_tenant, add_volume
from tests.support.git import GitRepo, git
from tests.support.repo import Repo, Result

INIT = [
    "init",
    ".",
    "--source=gpuplane @ git+https://git.example.com/acme/gpuplane.git@9ea1f36",
    "--repository=https://git.example.com/acme/gpu-platform.git",
    "--owner=@acme/platform",
    "--registry=ghcr.io/acme",
]
SPOT = """
    resource: nvidia.com/gpu
    node: {gpus: 8, cpu: 96, memory: 960Gi}
    nodeLabels: {example.com/pool: spot}
    requiresTraits: [spot-tolerant]
    pricePerHour: 1
"""
OWN_PATCH = """\
local lib = import '../../components/_lib/lib.libsonnet';

function(params, ctx, objects)
  lib.mapContainers(ctx, objects, function(container) container {
    env+: [lib.variable('NCCL_DEBUG', params.level)],
  })
"""
OWN_RULE = """\
# METADATA
# title: No nightly builds
# description: Images are releases.
# custom:
#   fix: Use the tag of a release.
package rules.pods.no_nightlies

import data.lib.images
import data.lib.subject

waivable := true

findings contains {"msg": sprintf("%s uses %s", [subject.name, image]), "help": "use a release"} if {
\tsome image in images.used
\tendswith(image, ":nightly")
}
"""
RAW_RUN = f"""
    type: manifest
    env: {EVERYWHERE}
    reason: The vendor supports this Job only as it ships.
    lifecycle: run
    gpus: 1
    objects:
      - apiVersion: batch/v1
        kind: Job
        metadata: {{name: solve}}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: solver
                  image: ghcr.io/acme/solver:v9
                  resources:
                    requests: {{cpu: 4, memory: 16Gi}}
                    limits: {{memory: 16Gi, nvidia.com/gpu: 1}}
"""


@dataclass(frozen=True)
class OldRepo(GitRepo):
    """A repository whose commands are run by the old program."""

    program: Path

    def run(self, *arguments):
        # PYTHONPATH could make the old program import this checkout's code.
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(
            [self.program, *arguments], cwd=self.root, env=env, capture_output=True, text=True
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def publish(self, message, code=0):
        self.report("codeowners")
        self.merge(message)
        self.report("publish", "dev", "--push", code=code)

    def promote(self):
        """Releases dev's commits to staging, and proposes them for prod."""
        for env in ("staging", "prod"):
            self.report("promote", env, "--push")


def write_platform(repo):
    repo.set(
        "platform/hardware.yaml", "h100", pricePerHour=2.5, topology={"rack": {"label": "example.com/rack"}}
    )
    repo.add("platform/spot.yaml", "Hardware", "spot", SPOT)
    repo.set(
        "platform/clusters.yaml",
        "main",
        nodes={"h100": 20, "spot": 1},
        storageClasses={"shared": {"className": "cephfs", "accessMode": "ReadWriteMany"}},
        addons=["jobset", {"kuberay": {"namespace": "kuberay-system"}}],
    )
    repo.add("environments/staging.yaml", "Environment", "staging", "clusters: [main]\npromotesFrom: dev")
    repo.set("environments/prod.yaml", "prod", promotesFrom="staging", approval="pull-request")


def write_extensions(repo):
    """Adds a trait and a rule of the user's own. They use the shipped libraries, which an upgrade replaces."""
    repo.write("traits/nccl-debug/definition.yaml", "description: Makes NCCL log.\nappliesTo: [run]\n")
    contract = 'package schema\n\n#Parameters: {\n\t// How much to log.\n\tlevel: *"INFO" | "WARN"\n}\n'
    repo.write("traits/nccl-debug/schema.cue", contract)
    repo.write("traits/nccl-debug/patch.jsonnet", OWN_PATCH)
    repo.write("policies/rules/pods/no_nightlies.rego", OWN_RULE)
    waiver = "rule: no-nightlies\ntenant: nlp\ncomponent: eval\nreason: It tests them.\nexpires: 2999-12-31"
    repo.add("platform/waiver.yaml", "Waiver", "nlp-eval", waiver)


def write_tenants(repo):
    shutil.rmtree(repo.root / "tenants/example")
    add_tenant(repo, "nlp", 24, egress=["internet"])
    add_volume(repo, "nlp", "data")
    add_volume(repo, "nlp", "scratch")
    add_service(repo, "nlp", "chat", more="replicas: {min: 1, max: 2}")
    add_run(
        repo, "nlp", "train", more="gpus: 2\nargs: [--lr, 1e-5]\nvolumes: {data: /data}\ntraits: [nccl-debug]"
    )
    traits = "traits: [{checkpoint: {volume: data}}, {topology: {within: rack}}]"
    add_run(repo, "nlp", "pretrain", more=f"gpus: 16\nlauncher: jobset\npriority: high\n{traits}")
    schedule = 'type: scheduled-job\ngpus: 1\nschedule: "0 3 * * *"\nimage: ghcr.io/acme/eval:nightly'
    repo.component("nlp", "eval", f"{schedule}\nenv: {EVERYWHERE}")

    quota = {env: {"h100": {"gpus": 8, "default": True}, "spot": 2} for env in ENVS}
    add_tenant(repo, "vision", quota=quota, traits=["spot-tolerant"], types=["manifest"])
    add_service(repo, "vision", "detect")
    add_run(repo, "vision", "augment", more="hardware: spot\ntraits: [spot-tolerant]")
    add_run(
        repo,
        "vision",
        "grid",
        more="type: sweep\ngpus: 1\ncommand: [python, train.py]\ngrid: {LR: [1e-5, 0.10]}",
    )
    add_run(repo, "vision", "tune", more="type: ray-job\ngpus: 1\ncommand: [python, tune.py]")
    add_run(repo, "vision", "desk", more="type: notebook\ngpus: 1", env="dev")
    repo.add("tenants/vision/vendor.yaml", "Component", "vendor", RAW_RUN)

    for name in ("audio", "legacy"):
        add_tenant(repo, name, 2)
        add_volume(repo, name, "store")
        add_run(repo, name, "index", more="volumes: {store: /store}")
    add_service(repo, "audio", "listen")


def write_history(repo):
    write_platform(repo)
    write_extensions(repo)
    write_tenants(repo)
    repo.report("schemas", "editor")
    repo.publish("Add the tenants")
    repo.promote()
    assert repo.accept("promote/prod/all")

    repo.remove("tenants/legacy")
    repo.remove("tenants/nlp/scratch.yaml")
    repo.publish("Remove a tenant, and leave a volume behind")
    repo.promote()
    assert repo.accept("promote/prod/all")

    # This proposal stays open. The rollback withdraws speech from staging, and keeps vision's new run.
    add_tenant(repo, "speech", 2)
    add_service(repo, "speech", "speak")
    add_service(repo, "vision", "detect", 2)
    add_run(repo, "vision", "segment")
    repo.publish("Add a tenant, and a run")
    repo.promote()
    repo.report("rollback", "staging", "--push")

    add_service(repo, "nlp", "chat", 2, more="replicas: {min: 1, max: 2}")
    add_run(repo, "nlp", "distil")
    repo.publish("Update a service, and add a run")
    repo.report("rollback", "dev", "--tenant", "nlp", "--push")

    # A refusal alone makes no release, so another tenant changes too.
    add_service(repo, "audio", "listen", 2, gpus=8)
    add_service(repo, "speech", "speak", 2)
    repo.publish("Ask for more than the quota", code=1)

    add_service(repo, "audio", "listen", 2)
    repo.merge("Keep within the quota")


def main(program, bundle):
    with TemporaryDirectory() as folder:
        root, remote = Path(folder, "repo"), Path(folder, "remote.git")
        root.mkdir()
        repo = OldRepo(root, remote, Path(program).absolute())
        repo.report(*INIT)
        GitRepo.of(Repo(root), remote)
        write_history(repo)
        git(remote, "-c", "pack.compression=9", "bundle", "create", Path(bundle).absolute(), "--branches")


if __name__ == "__main__":
    main(*sys.argv[1:])
