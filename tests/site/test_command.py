"""Where `site` writes, and when it does not."""

import shutil

import pytest

from tests.support.repo import files_below


def test_it_replaces_only_its_own_files(repo, tmp_path):
    out = tmp_path / "site"
    assert repo.run("site", "--out", out).code == 0
    assert "not committed to git" in (out / "environments/dev.html").read_text("utf-8")
    (out / "CNAME").write_text("gpus.example.com")
    assert (out / "tenants/evals.html").exists()
    shutil.rmtree(repo.root / "tenants/evals")
    repo.edit("environments/prod.yaml", "spare: {h100: 8}", "spare: {h100: 800}")
    assert repo.run("site", "--out", out).code == 0
    assert (out / "CNAME").exists() and not (out / "tenants/evals.html").exists()
    assert "more promised than there are" in (out / "index.html").read_text("utf-8")


def test_it_overwrites_nobody_elses_page(lab, tmp_path):
    (tmp_path / "www").mkdir()
    (tmp_path / "www/index.html").write_text("mine")
    result = lab.run("site", "--out", tmp_path / "www")
    assert result.code == 1 and "is in the way" in result.err
    assert files_below(tmp_path / "www") == {"index.html": b"mine"}


@pytest.mark.parametrize("out", ["tenants/site", ".", ".."])
def test_it_stays_out_of_the_sources(repo, out):
    assert repo.run("site", "--out", repo.root / out).code == 2


@pytest.mark.parametrize("path", ["tenants/nlp/tenant.yaml", "policies/broken.rego"])
def test_a_platform_that_cannot_be_judged_writes_nothing(repo, path):
    repo.write(path, "{")
    result = repo.run("site", "--out", repo.out, "--format", "json")
    assert result.code == 1 and path in {file for _, file, _ in result.places}
    assert not repo.out.exists()


def test_a_render_beside_it_leaves_it_alone(lab):
    assert lab.run("site", "--out", lab.out / "portal").code == 0
    assert "portal/index.html" in lab.render().files
