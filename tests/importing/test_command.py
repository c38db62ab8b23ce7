"""`import` in a repository that already has sources."""

import io
import json

from tests.docs.pages import blocks
from tests.importing.inputs import export, flavor, gpus, imported, local, queue, run_import, said
from tests.support.repo import files_below, objects_in

ADS = [flavor("l4"), queue("ads", l4=gpus(8, 4)), local("ads")]


def test_it_extends_the_sources_and_keeps_every_line(repo):
    repo.run("codeowners")
    before, options = files_below(repo.root), ("--env", "prod", "--cluster", "onprem")
    assert "Would write" in run_import(repo, ADS, *options, "--dry-run").out
    assert files_below(repo.root) == before
    assert run_import(repo, ADS, *options).code == 0
    after = files_below(repo.root)
    assert repo.check().findings == []
    for path in before:
        rest = iter(after[path])
        assert all(byte in rest for byte in before[path]), f"{path} lost something"
    assert "Nothing to write" in run_import(repo, ADS, *options).out
    assert files_below(repo.root) == after


def test_a_clash_writes_nothing(empty):
    imported(empty, ADS)
    before = files_below(empty.root)
    result = run_import(empty, [flavor("l4"), queue("ads", l4=gpus(6, 4)), queue("new", l4=gpus(1))])
    assert result.code == 1
    assert "its l4 in prod is {gpus: 8, borrow: 4}, and the input has {gpus: 6, borrow: 4}" in result.err
    assert files_below(empty.root) == before


def test_a_file_is_never_overwritten(empty):
    empty.add("platform/hardware-l4.yaml", "Department", "research", "{}")
    assert "platform/hardware-l4.yaml exists" in run_import(empty, ADS).err


def test_what_the_gate_refuses_is_not_written(empty):
    empty.write(
        "policies/own.rego", 'package main\n\ndeny contains "no queues" if input.kind == "ClusterQueue"\n'
    )
    before = files_below(empty.root)
    result = run_import(empty, ADS)
    assert (result.code, files_below(empty.root)) == (1, before)
    assert "no queues" in result.out


def test_a_second_environment_joins_the_same_tenants(empty):
    imported(empty, ADS)
    empty.edit("tenants/ads/tenant.yaml", "groups: []", "groups: [ads]  # by hand")
    held = queue("ads-dev", spec={"stopPolicy": "Hold"}, l4=gpus(2))
    result = imported(empty, [flavor("l4"), held], env="dev")
    assert objects_in(empty.read("tenants/ads/tenant.yaml"))[0]["spec"]["quota"]["dev"] == {"l4": 2}
    assert "groups: [ads]  # by hand" in empty.read("tenants/ads/tenant.yaml")
    assert "state: it stays active" in said(result, "widened", "Tenant ads")
    assert [(each["rule"], each["severity"]) for each in empty.check().findings] == [
        ("nodes-unavailable", "warning")
    ]


def test_new_lenders_are_reported_for_old_and_new_tenants(empty):
    imported(empty, [flavor("l4"), queue("old", l4=gpus(4))])
    result = imported(empty, ADS)
    assert "12 l4 GPUs, up from 4" in said(result, "widened", "Tenant old")
    assert "12 l4 GPUs, up from 8" in said(result, "widened", "Tenant ads")


def test_json_on_standard_input(empty, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(export(ADS[:1]) + export(ADS[1:]))))
    report = json.loads(empty.run("import", "-", "--format", "json").out)
    assert report["written"]
    assert {"subject": "ClusterQueue ads", "file": "standard input", "became": ["Tenant ads"]} in report[
        "objects"
    ]
    assert all(empty.read(each["path"]) == each["content"] for each in report["files"])


def test_a_folder_with_other_files_than_objects(empty, tmp_path):
    (folder := tmp_path / "kueue").mkdir()
    (folder / "queues.json").write_bytes(export(ADS))
    (folder / "kustomization.yaml").write_text("resources: [queues.json]\n")
    result = empty.run("import", folder)
    assert result.code == 0, result.err
    assert "kustomization.yaml (document 1)\n    it is not a Kubernetes object" in result.out


def test_misuse(repo):
    assert [repo.run("import", *files).code for files in ((), ("absent.yaml",))] == [2, 2]
    result = run_import(repo, ADS)
    assert result.code == 2
    assert "say with --cluster" in result.err


def test_the_guide_shows_what_it_writes_and_how_to_ease_in(empty):
    given, written, eased = blocks("docs/import.md", "yaml")
    result = run_import(empty, objects_in(given))
    assert written == empty.read("tenants/vision/tenant.yaml")
    [shown] = blocks("docs/import.md", "text")
    assert set(shown.splitlines()) <= set(result.out.splitlines())

    empty.write("tenants/vision/tenant.yaml", written + eased.removeprefix("spec:\n"))
    rendered = empty.render()
    allow = rendered.one("NetworkPolicy", name="allow")["spec"]
    assert (allow["ingress"], allow["egress"]) == ([{}], [{}])
    assert rendered.one("NetworkPolicy", name="default-deny")
