"""What the platform team can get wrong. A document that depends on a faulty one adds no finding."""

from datetime import date

import pytest

from gpuplane.workspace.check import check
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

NODE = "node: {cpu: 8, memory: 8Gi}\n"
VERSION = 'kubernetes: "1.34"\n'
WAIVER = "tenant: team\nreason: until the mirror is up\n"
DOCUMENTS = {
    ("Hardware", "wide"): NODE + "nodeLabels: {pool: a, zone: b}",
    ("Hardware", "narrow"): NODE
    + "nodeLabels: {pool: a}  # error[ambiguous-flavor]: charge wide pods to narrow",
    ("Hardware", "no-gpus"): NODE + "nodeLabels: {a: b}\nresource: amd.com/gpu  # error[missing-field]",
    ("Hardware", "bytes"): "nodeLabels: {a: c}\nnode: {cpu: 8, memory: 64}  # error[invalid-value]: 64Gi",
    ("Hardware", "trait"): NODE + "nodeLabels: {a: d}\nrequiresTraits: [spot]  # error[unknown-trait]",
    ("Cluster", "subset"): VERSION + "server: https://a.example.com\nnodes: {wide: 1, narrow: 1}",
    ("Cluster", "dependent"): VERSION + "server: https://b.example.com\nnodes: {bytes: 1}",
    ("Cluster", "typo"): VERSION
    + "server: https://c.example.com\nnodes: {h10: 1}  # error[unknown-hardware]",
    ("Cluster", "twin"): VERSION + "nodes: {}\nserver: https://main.example.com  # error[name-collision]",
    ("Cluster", "second"): VERSION + "server: https://d.example.com\nnodes: {h100: 1}",
    ("Cluster", "repair"): f"""{VERSION}server: https://e.example.com
nodes: {{h100: 2}}
unavailable: {{h100: 1}}  # warning[nodes-unavailable]: 16 h100 GPUs, and the 1 available""",
    ("Cluster", "dns"): f"""{VERSION}server: https://f.example.com
nodes: {{}}
dns: {{cidrs: [192.0.2.1/24]}}  # error[invalid-value]: prefix length""",
    ("Environment", "repair"): "clusters: [repair]\nspare: {h100: 16}",
    ("Environment", "both"): "clusters:\n  - main\n  - second  # error[ambiguous-hardware]",
    ("Environment", "lost"): "clusters: [mian]  # error[unknown-cluster]: did you mean main?",
    ("Environment", "egg"): "clusters: [main]\npromotesFrom: hen  # error[promotion-cycle]",
    ("Environment", "hen"): "clusters: [main]\npromotesFrom: egg",
    ("Environment", "approval"): "clusters: [main]\napproval: pr  # error[invalid-value]: pull-request",
    **{("Environment", name): "clusters: [main]" for name in ("c", "b-c", "system", "long-name")},
    ("Waiver", "grant"): WAIVER
    + "expires: 2999-01-01\nrule: trait-grants  # error[invalid-waiver]: cannot be",
    ("Waiver", "typo"): WAIVER + "expires: 2999-01-01\nrule: registrys  # error[invalid-waiver]: registries",
    ("Waiver", "old"): WAIVER + "rule: registries\nexpires: 2020-01-01  # warning[expired-waiver]",
    ("Waiver", "gone"): WAIVER
    + "rule: registries\nexpires: 2999-01-01\ncomponent: gone  # warning[unused-waiver]: no component gone",
    ("Waiver", "no-day"): WAIVER + "rule: registries\nexpires: 2027-02-30  # error[invalid-value]",
    ("Waiver", "no-year"): WAIVER + "rule: registries\nexpires: 0000-01-01  # error[invalid-value]",
    ("Waiver", "local"): WAIVER + "rule: registries\nexpires: 01/02/2027  # error[invalid-value]: YYYY-MM-DD",
}
QUOTA = "quota: {prod: {h100: 1}}\n"
TENANTS = {
    "a": "quota: {b-c: {h100: 1}}",
    "adopts-system": QUOTA + "namespaces: {prod: kube-system}  # error[reserved-name]",
    "usurper": QUOTA + "namespaces: {prod: team-prod}  # error[name-collision]: team in prod",
    "fraction": "quota: {prod: {h100: 0.5}}  # error[invalid-value]: a whole number",
    "cores": "quota: {prod: {cpu: 8}}  # error[invalid-value]: {cpu, memory}",
    "lender": "quota: {prod: {h100: {gpus: 2, lend: 3}}}  # error[invalid-value]: cannot lend 3",
    "elsewhere": "quota: {prod: {wide: 0}}  # error[unknown-hardware]: prod has no wide nodes",
    "no-env": "quota: {prd: {h100: 1}}  # error[unknown-environment]: did you mean prod?",
    "dependent": "quota: {lost: {h100: 1}}",
    "type-as-trait": f"{QUOTA}traits: [manifest]  # error[unknown-trait]: granted those under types",
    "grants": f"""{QUOTA}traits: [brust]  # error[unknown-trait]: did you mean burst?
priorities: [top]  # error[unknown-priority]
egress: [internet]  # error[unknown-egress]""",
    "misspelt": "quotas: {}  # error[unknown-field]: did you mean quota?",
    "held": QUOTA + "state: held  # warning[tenant-held]",
}
NAMES = {
    "a-b": ("c", "error[name-collision]: a-b-c would belong to both a in b-c and a-b in c"),
    "kube": ("system", "error[reserved-name]: kube-system"),
    "t" * 54: ("long-name", "error[name-too-long]: 64 characters"),
}


def path_of(kind, name):
    return f"environments/{name}.yaml" if kind == "Environment" else f"platform/{kind}-{name}.yaml"


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    repo = Repo.lab(tmp_path_factory.mktemp("lab"))
    for (kind, name), spec in DOCUMENTS.items():
        repo.add(path_of(kind, name), kind, name, spec)
    for name, spec in TENANTS.items():
        repo.tenant(name, spec)
    for name, (env, mark) in NAMES.items():
        repo.edit(repo.tenant(name, f"quota: {{{env}: {{h100: 1}}}}"), "\nspec:", f"  # {mark}\nspec:")
    for name in ("held", "fraction", "grants"):
        repo.component(name, "job")
    repo.edit(repo.component("orphan", "job"), "/v1", "/v1  # error[missing-document]: has no tenant.yaml")
    return repo, repo.check()


@pytest.mark.parametrize(("kind", "name"), DOCUMENTS)
def test_a_document_is_judged_at_its_line(judged, kind, name):
    assert_as_marked(*judged, path_of(kind, name))


@pytest.mark.parametrize("name", [*TENANTS, *NAMES, "orphan"])
def test_a_tenant_is_judged_at_its_line(judged, name):
    assert_as_marked(*judged, f"tenants/{name}/")


def test_nothing_else_is_found(judged):
    assert_as_marked(*judged)


def test_digests_are_required_only_where_the_environment_says(repo):
    repo.set("environments/staging.yaml", "staging", requireDigests=True)
    repo.edit("tenants/recsys/ranker.yaml", ":4.2.0", "@sha256:" + "a" * 64)
    result = repo.check()
    assert result.places == [("image-digests", "tenants/nlp/chat.yaml", 8)]
    assert result.findings[0]["envs"] == ["staging"]


def test_a_volume_does_not_reach_another_cluster(repo):
    repo.set("tenants/vision/tenant.yaml", "vision", storage="1Ti")
    repo.component("vision", "images", "type: volume\nsize: 1Ti")
    mount = "volumes: {images: /data}  # error[wrong-cluster]: in cluster onprem, and crop runs in cloud"
    repo.component("vision", "crop", f"hardware: h100-spot\ntraits: [spot-tolerant]\n{mount}")
    assert_as_marked(repo, repo.check())


@pytest.mark.parametrize(
    ("today", "refused"),
    [
        (date(2030, 6, 30), ["other/waived", "team/sibling"]),
        (date(2030, 7, 1), ["other/waived", "team/sibling", "team/waived"]),
    ],
)
def test_a_waiver_lifts_one_rule_for_one_component_through_its_last_day(lab, today, refused):
    lab.add(
        "platform/w.yaml", "Waiver", "w", WAIVER + "rule: registries\ncomponent: waived\nexpires: 2030-06-30"
    )
    lab.tenant("other", QUOTA)
    for tenant, name in [("team", "waived"), ("team", "sibling"), ("other", "waived")]:
        lab.component(tenant, name, "image: docker.io/library/python:latest")
    errors = [each for each in check(lab.root, [], today).findings if each.severity == "error"]
    assert [each.origin.file for each in errors if each.rule == "registries"] == [
        f"tenants/{name}.yaml" for name in refused
    ]
    assert sum(each.rule == "image-tags" for each in errors) == 3
    assert all(each.tenant for each in errors)
