"""What the docs show is what gpuplane does."""

import pytest

from tests.docs.pages import PAGES, blocks, files

LABEL = "tenants/nlp/label.yaml"


def add_files(repo, page):
    return [repo.write(path, text) for path, text in files(page).items()]


def test_the_readme_shows_a_real_refusal_whose_advice_works(repo):
    [path] = add_files(repo, "README.md")
    [shown] = blocks("README.md", "console")
    result = repo.run("check")
    assert (result.code, f"$ gpuplane check\n{result.out}") == (1, shown)

    repo.edit(path, "gpus: 16", "gpus: 6")
    assert repo.check().findings == []


@pytest.mark.parametrize("page", ["docs/tenants.md", "docs/platform.md", "docs/extending.md"])
def test_a_guides_files_pass_the_gate(repo, page):
    assert add_files(repo, page)
    assert repo.check().findings == []


def test_no_component_escapes_by_lacking_its_path():
    for page in PAGES:
        components = {text for text in blocks(page, "yaml") if "kind: Component" in text}
        assert components <= set(files(page).values()), page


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
