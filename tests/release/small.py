"""A small platform: dev, then staging, then prod by pull request, with the tenants nlp and vision."""

import shutil

from tests.support.git import GitRepo
from tests.support.repo import PROJECT, Repo, objects_in

ENVS = ("dev", "staging", "prod")
EVERYWHERE = "[dev, staging, prod]"
HARDWARE, PLATFORM = "platform/hardware.yaml", "platform/platform.yaml"


def add_tenant(repo, name, gpus=8, **fields):
    repo.tenant(name, "storage: 1Ti\npriorities: [high]")
    quota = {env: {"h100": gpus} for env in ENVS}
    return repo.set(f"tenants/{name}/tenant.yaml", name, **{"quota": quota} | fields)


def add_run(repo, tenant, name, version=1, more="", env=EVERYWHERE):
    return repo.component(tenant, name, f"env: {env}\nimage: ghcr.io/acme/{name}:v{version}\n{more}")


def add_service(repo, tenant, name, version=1, more="", gpus=1):
    return add_run(repo, tenant, name, version, f"type: inference-service\ngpus: {gpus}\n{more}")


def add_volume(repo, tenant, name, size="10Gi", storage_class="shared"):
    spec = f"type: volume\nenv: {EVERYWHERE}\nsize: {size}\nstorageClass: {storage_class}"
    return repo.component(tenant, name, spec)


def change_templates(repo, mark="changed"):
    """Gives the pods of every run and service another environment variable."""
    for name in ("training-job", "inference-service"):
        folder = repo.root / "components" / name
        if not (folder / "first.libsonnet").exists():
            (folder / "template.jsonnet").rename(folder / "first.libsonnet")
        (folder / "template.jsonnet").write_text(
            "local lib = import '../_lib/lib.libsonnet';\n"
            "function(params, ctx) lib.mapContainers(ctx, (import 'first.libsonnet')(params, ctx),\n"
            f"  function(container) container + {{ env+: [{{ name: 'MARK', value: '{mark}' }}] }})\n"
        )


def small_sources(root):
    repo = Repo.example(root, PROJECT / "tests/golden/sources")
    shutil.rmtree(root / "tenants")
    repo.set(HARDWARE, "h100", pricePerHour=2.5)
    repo.set(PLATFORM, "main", nodes={"h100": 12, "cpu": 2})
    repo.add("environments/dev.yaml", "Environment", "dev", "clusters: [main]")
    repo.add("environments/staging.yaml", "Environment", "staging", "clusters: [main]\npromotesFrom: dev")
    prod = "clusters: [main]\npromotesFrom: staging\napproval: pull-request"
    repo.add("environments/prod.yaml", "Environment", "prod", prod)
    add_tenant(repo, "nlp")
    add_volume(repo, "nlp", "data")
    add_run(repo, "nlp", "train", more="gpus: 2\nvolumes: {data: /data}")
    add_service(repo, "nlp", "chat")
    add_tenant(repo, "vision")
    add_run(repo, "vision", "detect")
    return repo


def allow_submit(repo, tenant, envs=("dev",), **fields):
    """Grants `submit`, and gives the cluster the add-on that the guard needs."""
    if "cert-manager" not in repo.read(PLATFORM):
        [cluster] = (body for body in objects_in(repo.read(PLATFORM)) if body["kind"] == "Cluster")
        repo.set(PLATFORM, "main", addons=[*cluster["spec"]["addons"], "cert-manager"])
    return repo.set(f"tenants/{tenant}/tenant.yaml", tenant, submit=list(envs), **fields)


def small_platform(folder):
    return GitRepo.of(small_sources(folder / "repo"))


def errors(report):
    return [each["rule"] for each in report["findings"] if each["severity"] == "error"]


def runs(repo, env, tenant):
    """The content of a tenant's published runs, by object name."""
    return {name: text for name, text in repo.workloads(env, tenant).items() if b"\nkind: Job\n" in text}


def publish(repo, *options, code=0):
    """Merges what has been edited, and publishes it to dev."""
    repo.merge()
    return repo.report("publish", "dev", "--push", *options, code=code)
