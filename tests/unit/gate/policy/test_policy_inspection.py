import pytest

from gpuplane.gate.policy.files import Policies, read_policies
from gpuplane.gate.policy.inspection import inspect_policies
from gpuplane.load.folder import FolderTree
from tests.unit.gate.policy.policy_samples import OWN_RULE, PLAIN_POLICY, alone, shipped

DENY = 'deny contains "no" if'


def test_only_image_and_secret_rules_can_be_waived():
    inspection = inspect_policies(shipped())
    assert inspection.findings == []
    waivable = [name for name, rule in inspection.rules.items() if rule.waivable]
    assert waivable == ["image-tags", "plain-secrets", "registries"]


def test_an_organisations_rules_are_listed():
    inspection = inspect_policies(shipped(time_limit=OWN_RULE, plain=PLAIN_POLICY))
    assert inspection.findings == []
    assert (inspection.rules["time-limit"].title, inspection.rules["time-limit"].waivable) == (
        "Runs end",
        True,
    )
    assert (inspection.rules["no-sft"].file, inspection.rules["no-sft"].waivable) == (
        "policies/plain.rego",
        False,
    )


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (f"package main\n{DENY} {{ input.kind == }}", 2, "cannot be evaluated"),
        ('package main\ndeny[msg] { msg := "no" }', 2, "Rego v1"),
        (f"{DENY} input.kind", 1, "package expected"),
        (f"package mian\n{DENY} input.kind", 1, "package mian would never be evaluated"),
        (f"package main.ours\n{DENY} input.kind", 1, "package main.ours would never be evaluated"),
        ('package rules.pod.ours\nfindings contains "no" if input.kind', 1, "never be evaluated"),
        ('package rules.pods.ours\nfinding contains "no" if input.kind', 1, "no set called findings"),
        ("package rules.pods.ours\nfindings if input.kind", 2, "not a set"),
        ('package rules.objects.registries\nfindings contains "no" if input.kind', 1, "already a rule"),
        ('package main\ndenyFoo contains "no" if input.kind', 2, "ignores a rule called denyFoo"),
        ('package main\nwarning contains "no" if input.kind', 2, "ignores a rule called warning"),
        ('package main\ndeny__x contains "no" if input.kind', 2, "ignores a rule called deny__x"),
        ('package main\ndney contains "no" if input.kind', 2, "ignores a rule called dney"),
        ("package main\ndeny if { input.kind }", 2, "not a set"),
        ("package main\ndefault deny := false", 2, "not a set"),
        ("package main\ndeny[msg] if { msg := input.kind }", 2, "not a set"),
        ('package main\nexception contains ["gpuplane"] if input.kind', 2, "Waiver"),
        (f"package main\n{DENY} data.gpuplane.registrys[0]", 2, "did you mean registries?"),
        (f'package main\n{DENY} data["gpuplane"].tenants[input.kind].grops', 2, "did you mean groups?"),
        (f"package main\nimport data.gpuplane as g\n{DENY} g.environment.nmae", 3, "did you mean name?"),
        (f"package main\nimport data.lib.pods\n{DENY} pods.contianers[0]", 3, "did you mean containers?"),
        (f"package main\n{DENY} not input.kind in data.allowed", 2, "data.allowed does not exist"),
        ('package main\ndeny contains $"{data.allowed}" if input.kind', 2, "data.allowed does not exist"),
        ('package main\nfindings contains "no" if input.kind', 2, "ignores a rule called findings"),
        ("package main\nerrors contains msg if msg := input.kind", 2, "ignores a rule called errors"),
        ("package main\nallow if input.kind", 2, "ignores a rule called allow"),
        (f"package lib.pods\n{DENY} input.kind", 2, "deny in package lib.pods would never be evaluated"),
        (f"package main\n{DENY} input[_].contents.kind", 2, "--combine"),
        (f"package main\n{DENY} {{\nsome i\ninput[i].path\n}}", 4, "--combine"),
        (f"package main\n{DENY} {{\nsome file in input\nfile.contents.kind\n}}", 3, "--combine"),
        (f"package main\n{DENY} {{\nfile := input[_]\nfile.kind\n}}", 3, "--combine"),
        (f"package main\nfiles := input\n{DENY} files[_].contents.kind", 3, "--combine"),
        (f'package main\n{DENY} {{\nsome {{"contents": c, "path": _}} in input\nc.kind\n}}', 1, "--combine"),
        (f"package main\n{DENY} count(input) > 99", 2, "--combine"),
        (f"package main\n{DENY} input.review.object.kind == input.parameters.kind", 2, "admission request"),
        (f"package main\n{DENY} input.request.object.kind", 2, "admission request"),
        (f"package main\n{DENY} http.send(input.request)", 2, "cannot use the network"),
        (f"package main\n{DENY} net.lookup_ip_addr(input.host)", 2, "cannot use the network"),
        (f"# METADATA\n# title: [\npackage main\n{DENY} input.kind", 2, "yaml"),
    ],
)
def test_a_policy_that_would_check_nothing_is_refused(text, line, words):
    [finding] = inspect_policies(shipped(a=text)).findings
    if "already" not in words:
        assert (finding.origin.file, finding.span.line) == ("policies/a.rego", line)
    assert words in f"{finding.message} {finding.help}"


@pytest.mark.parametrize(
    "files",
    [
        {
            "a": f"package main\nimport data.ours\n{DENY} input.kind in ours.kinds",
            "b": "package ours\nkinds := []",
        },
        {"a": "package main\ndeny contains m if some m in data.b.deny", "b": f"package b\n{DENY} input.kind"},
        {"a": f'package main\ndeny_list_ := ["Job"]\n{DENY} input.kind in deny_list_'},
        {"a": f'package main\n# data.nothing\n{DENY} input.data.key == "data.nothing"'},
        {"a": f"package main\n{DENY} data.gpuplane.traits.burst.permits.borrow"},
        {"a": f"package main\n{DENY} input.kind", "b": "package unused\nvalue := 1"},
        {
            "a": "package main\nimport data.b\ndeny contains m if walk(b, [_, m])",
            "b": f"package b\n{DENY} input.kind",
        },
        {"a": f'package main\n{DENY} {{\nsome key in ["spec", "data"]\ninput[key].kind\n}}'},
        {"a": f'package main\n{DENY} {{\nsome key, _ in input\nkey == "status"\n}}'},
        {"a": f"package main\n{DENY} {{\nsome file in input.spec.files\nfile.contents\n}}"},
        {"a": f"package main\nitem := input.review.object if input.review else := input\n{DENY} item.kind"},
    ],
)
def test_ordinary_layouts_are_accepted(files):
    assert inspect_policies(shipped(**files)).findings == []


@pytest.mark.parametrize(
    ("library", "words"),
    [
        (f"pick(item) := item\n{DENY} input.kind", "deny in package b would never be evaluated"),
        ("pick(files) := [file.contents | some file in files]", "--combine"),
    ],
)
def test_a_library_that_would_check_nothing_is_refused(library, words):
    policies = shipped(a=f"package main\nimport data.b\n{DENY} b.pick(input)", b=f"package b\n{library}")
    [finding] = inspect_policies(policies).findings
    assert (finding.origin.file, words in finding.message) == ("policies/b.rego", True)


@pytest.mark.parametrize("policies", [alone(), alone(a="package main\nhelper := 1")])
def test_an_empty_rule_set_is_refused(policies):
    [finding] = inspect_policies(policies).findings
    assert "no policy rules" in finding.message


@pytest.mark.parametrize(
    ("removed", "words"),
    [("policies/main.rego", "nothing in package main"), ("policies/rules/", "no policy rules")],
)
def test_half_of_the_shipped_policies_is_refused(removed, words):
    files = {path: text for path, text in shipped().files.items() if not path.startswith(removed)}
    [finding] = inspect_policies(Policies(files)).findings
    assert words in finding.message


def test_links_and_binary_files_are_refused_and_tests_are_left_out(tmp_path):
    folder = tmp_path / "policies"
    folder.mkdir()
    (folder / "a_test.rego").write_text(f"package main\n{DENY} input.kind")
    (folder / "b_test.rego").write_text("package main\ntest_deny if {\n\tdeny with input as {}\n}")
    (folder / "binary.rego").write_bytes(b"\xff")
    (folder / "link.rego").symlink_to("a_test.rego")
    policies = read_policies(FolderTree(tmp_path))
    assert list(policies.files) == ["policies/a_test.rego"]
    findings = inspect_policies(policies).findings
    assert [each.origin.file for each in findings] == ["policies/binary.rego", "policies/link.rego"]
