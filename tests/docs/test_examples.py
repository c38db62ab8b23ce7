"""What the docs show is what gpuplane does."""

import pytest
import yaml

from tests.docs.pages import PAGES, blocks, fields, files, read

LABEL = "tenants/nlp/label.yaml"
# These pages use add-ons and grants that the example lacks.
ON_THE_LAB = ("docs/training.md", "docs/serving.md")
REFUSED_AS_SHOWN = ("README.md", "docs/policies.md")
# How many of a page's blocks are no source of the example, and what tests them.
OTHER_BLOCKS = {
    "docs/import.md": 3,  # tests/importing/test_command.py
    "docs/argocd.md": 1,  # test_the_health_checks_are_those_in_use
    "docs/site.md": 1,  # Backstage's own settings, which are only parsed
}


def add_files(repo, page):
    for (path, name), text in fields(page).items():
        repo.set(path, name, **yaml.safe_load(text))
    return [repo.write(path, text) for path, text in files(page).items()]


def test_the_readme_shows_a_real_refusal_whose_advice_works(repo):
    [path] = add_files(repo, "README.md")
    [shown] = blocks("README.md", "console")
    result = repo.run("check")
    assert (result.code, f"$ gpuplane check\n{result.out}") == (1, shown)

    repo.edit(path, "gpus: 16", "gpus: 6")
    assert repo.check().findings == []


@pytest.mark.parametrize(
    "page", [page for page in PAGES if (files(page) or fields(page)) and page not in REFUSED_AS_SHOWN]
)
def test_a_guides_files_pass_the_gate(page, request):
    repo = request.getfixturevalue("lab" if page in ON_THE_LAB else "repo")
    add_files(repo, page)
    assert repo.check().findings == []


@pytest.mark.parametrize("page", PAGES)
def test_no_snippet_escapes_by_lacking_its_path(page):
    sources = {text for language in ("yaml", "cue", "jsonnet", "rego") for text in blocks(page, language)}
    others = sources - {*files(page).values(), *fields(page).values()}
    assert len(others) == OTHER_BLOCKS.get(page, 0), others
    assert all(list(yaml.safe_load_all(text)) for text in others)


def test_the_health_checks_are_those_in_use():
    [shown] = blocks("docs/argocd.md", "yaml")
    in_use = [kind.get("health") for kind in yaml.safe_load(read("components/kinds.yaml"))]
    assert all(yaml.safe_load(line)["health"] in in_use for line in shown.splitlines())


def test_the_policies_and_the_waiver_do_what_is_said(repo):
    [waiver] = (path for path in add_files(repo, "docs/policies.md") if path.startswith("platform/"))
    expires = yaml.safe_load(repo.read(waiver))["spec"]["expires"]
    repo.edit(waiver, str(expires), "2999-01-01")
    repo.set("tenants/nlp/chat.yaml", "chat", image="vendor.example.com/chat:1")
    nightly = repo.component("nlp", "nightly", "image: ghcr.io/acme/app:nightly\ntimeLimit: 1h")
    endless = repo.component("nlp", "endless")
    found = {(rule, path) for rule, path, _ in repo.check("--env", "prod").places}
    assert {each for each in found if each[0] != "time-limit"} == {("no-nightlies", nightly)}
    assert ("time-limit", endless) in found
    assert ("time-limit", nightly) not in found


@pytest.mark.parametrize(
    ("gpus", "burst", "passes"), [(12, False, True), (13, False, False), (20, True, True), (21, True, False)]
)
def test_the_quota_arithmetic_is_the_gates(repo, gpus, burst, passes):
    add_files(repo, "docs/platform.md")
    traits = "[burst]" if burst else "[]"
    repo.component("speech", "run", f"env: research\ngpus: {gpus}\nnodes: {gpus}\ntraits: {traits}")
    assert [each["rule"] for each in repo.check().findings] == ([] if passes else ["quota-exceeded"])


def test_the_new_type_and_trait_render(repo):
    add_files(repo, "docs/extending.md")
    result = repo.render("--env", "prod")
    job, [container] = result.one("Job", "/label-")["spec"], result.pod("/label-")["containers"]
    assert (job["completions"], job["parallelism"], job["suspend"]) == (64, 4, True)
    assert {"name": "NCCL_DEBUG", "value": "WARN"} in container["env"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("source: s3://acme/crawl", "source: /crawl", "source must be an s3:// URL"),
        ("workers: 4", "workers: 65", "workers"),
        ("workers: 4", "workers: 8", "needs 8 h100 GPUs"),
        ("gpus: 1", "gpus: 2", "each shard is scored on one GPU"),
        ("level: WARN", "level: LOUD", "level"),
    ],
)
def test_the_new_type_and_trait_refuse(repo, old, new, message):
    add_files(repo, "docs/extending.md")
    repo.edit(LABEL, old, new)
    [finding] = repo.check().findings
    assert finding["file"] == LABEL
    assert message in finding["message"]
