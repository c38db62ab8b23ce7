import json

import pytest

from tests.support.repo import files_below, objects_in

CHAT = "tenants/nlp/chat.yaml"
TYPED = """\
# Serves the assistant.
apiVersion: gpuplane.dev/v1
kind: Component
metadata: {name: chat}
spec:
    type: inference-service
    env: [dev, staging, prod]   # everywhere
    image: 'ghcr.io/acme/chat:1.8.2'  # bumped by the pipeline
    gpus: 1
    args: [--top-p, 0.90]
"""


def test_a_new_tenant_and_its_first_component(repo):
    assert repo.run("codeowners").code == 0
    assert (
        repo.run("new", "tenant", "no", "--owner", "@acme/no", "--quota", "dev/l40s=2", "storage=1Ti").code
        == 0
    )
    assert "/tenants/no/ @acme/no\n" in repo.read(".github/CODEOWNERS")
    assert repo.run("new", "component", "no/data", "--type", "volume", "size=10Gi").code == 0
    fields = ("--image", "ghcr.io/acme/x:1", "volumes.data=/data", "envVars.RATE=0.10", 'envVars."a.b"=x: y')
    assert repo.run("new", "component", "no/train", *fields).code == 0
    variables = {
        each["name"]: each.get("value")
        for each in repo.render().pod("no/workloads/train")["containers"][0]["env"]
    }
    assert (variables["RATE"], variables["a.b"]) == ("0.10", "x: y")


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("new tenant nlp", 1, "already exists"),
        ("new tenant big --quota prod/h100=800", 1, "over-capacity"),
        ("new component nlp/chat", 1, "already exists"),
        ("new component nlp/tenant", 2, "Choose another name"),
        ("new component npl/x", 2, "there is no tenant npl"),
        ("new component nlp/x", 1, "image is missing"),
        ("new component nlp/x --type trainingjob", 1, "did you mean training-job"),
        ("set nlp/sft-run gpus=16", 1, "quota-exceeded"),
        ("set nlp/sft-run gpu=1", 1, "did you mean gpus"),
        ("set nlp/sft-run gpus", 2, "is not KEY=VALUE"),
        ("set nlp/sft-run args=[a", 2, "cannot be read"),
        ("set nlp/chatt gpus=1", 2, "did you mean chat"),
        ("set nlp/sft-run --env dev gpus=1", 2, "declared for prod"),
        ("set nlp/chat replicas=2", 1, "prod has its own replicas"),
        ("set nlp/scratch --tag v2", 1, "has no image"),
        ("set nlp/chat", 2, "say what to set"),
        ("set nlp/chat gpus=1 --tag=", 2, "--tag: it is empty"),
        ("set nlp/chat --tag ghcr.io/acme/chat", 2, "is not a tag"),
        ("set nlp/chat --tag ghcr.io/acme/chat:2", 2, "set image=IMAGE:TAG"),
        ("set nlp/chat --env dev gpus.max=2", 1, "gpus is not a map"),
        ("set sft-run gpus=1", 2, "with its tenant: nlp/sft-run"),
    ],
)
def test_what_is_refused_is_not_written(repo, arguments, code, words):
    before = files_below(repo.root)
    result = repo.run(*arguments.split())
    assert (result.code, files_below(repo.root)) == (code, before)
    assert words in result.out + result.err


def test_force_writes_it_anyway_and_its_error_blocks_no_other_edit(repo):
    assert repo.run("set", "nlp/sft-run", "gpus=16", "--force").code == 1
    assert "gpus: 16\n" in repo.read("tenants/nlp/sft-run.yaml")
    assert repo.run("set", "nlp/chat", "--tag", "2.0").code == 0


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_tag_is_bumped_in_one_environment_and_the_layout_stays(repo, newline):
    repo.write(CHAT, TYPED.replace("\n", newline))
    assert repo.run("set", "nlp/chat", "--env", "staging", "--tag", "1.10", "args[1]=0.50").code == 0
    added = "    perEnv:\n        staging:\n            args: [--top-p, 0.50]\n"
    added += "            image: ghcr.io/acme/chat:1.10\n"
    assert (repo.root / CHAT).read_bytes() == (TYPED + added).replace("\n", newline).encode()
    result = repo.render()
    containers = [
        result.pod(f"{env}/clusters/onprem/tenants/nlp/workloads/chat")["containers"][0]
        for env in ("staging", "prod")
    ]
    assert [(each["image"][-5:], each["args"][1]) for each in containers] == [
        (":1.10", "0.50"),
        ("1.8.2", "0.90"),
    ]


def test_a_value_is_replaced_in_place_once(repo):
    repo.write(CHAT, TYPED)
    digest = "sha256:" + "a" * 64
    for written in (True, False):
        assert (
            json.loads(repo.run("set", "nlp/chat", "--tag", digest, "--format", "json").out)["written"]
            == written
        )
    assert repo.read(CHAT) == TYPED.replace(":1.8.2", f"@{digest}")
    assert repo.run("set", "nlp/chat", "--tag", "2").code == 0
    assert repo.read(CHAT) == TYPED.replace(":1.8.2", ":2")


def test_a_tenants_quota(repo):
    before = repo.read("tenants/nlp/tenant.yaml")
    assert repo.run("set", "nlp", "quota.prod.h100=12").code == 0
    assert repo.read("tenants/nlp/tenant.yaml") == before.replace("prod: {h100: 8}", "prod: {h100: 12}")


def test_an_environment_gets_its_own_copy_of_a_list_that_another_overrides(repo):
    spec = "env: [dev, staging]\nargs: [a, b]\nperEnv:\n  dev: {args: [c, d]}"
    path = repo.component("nlp", "run", spec)
    assert repo.run("set", "nlp/run", "--env", "staging", "args[1]=x").code == 0
    assert objects_in(repo.read(path))[0]["spec"]["perEnv"]["staging"] == {"args": ["a", "x"]}


def test_a_tag_goes_on_the_image_that_is_set_with_it(repo):
    repo.write(CHAT, TYPED)
    assert repo.run("set", "nlp/chat", "image=ghcr.io/acme/talk", "--tag", "2").code == 0
    assert repo.read(CHAT) == TYPED.replace("chat:1.8.2", "talk:2")


def test_fields_take_the_place_of_defaults_as_flags_do(lab):
    assert lab.run("new", "tenant", "ads", "quota.prod.h100-racked=2", "storage=1Ti").code == 0
    assert objects_in(lab.read("tenants/ads/tenant.yaml"))[0]["spec"]["quota"] == {"prod": {"h100-racked": 2}}
    assert lab.run("new", "component", "ads/data", "type=volume", "size=1Gi", "storageClass=block").code == 0


@pytest.mark.parametrize(
    ("line", "command"),
    [("# Ask us.\n", "set team storage=11Ti"), ("/docs/ @acme/writers\n", "new tenant ads")],
)
def test_what_people_wrote_into_codeowners_stays(lab, line, command):
    assert lab.run("codeowners").code == 0
    lab.write(".github/CODEOWNERS", edited := lab.read(".github/CODEOWNERS") + line)
    assert lab.run(*command.split()).code == 0
    assert lab.read(".github/CODEOWNERS") == edited
