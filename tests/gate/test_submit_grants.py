"""What the gate requires of a tenant with `submit`."""

import shutil

import pytest

from tests.catalogue.test_manifest import add, job, manifest, raw
from tests.release.small import PLATFORM, allow_submit
from tests.support.marks import assert_as_marked

QUOTA = "quota: {prod: {h100: 1}}\n"
GRANTS = {
    "fine": "submit: [prod]\nsubmitters: [airflow/worker, kubeflow/pipeline.runner]",
    "none": "submit: []",
    "typo": "submit: [prd]  # error[unknown-environment]: did you mean prod?",
    "no-quota": "submit:\n- prod\n- dev  # error[no-quota]: nothing can be submitted to dev without a quota",
    "yes": "submit: true  # error[invalid-value]: must be a list",
    "twice": "submit: [prod, prod]  # error[invalid-value]",
    "alone": "submitters: [airflow/worker]  # error[missing-field]: list some under submit",
    "bare": "submit: [prod]\nsubmitters: [worker]  # error[invalid-value]: as NAMESPACE/NAME",
    "user": "submit: [prod]\nsubmitters: ['system:serviceaccount:a:b']  # error[invalid-value]: NAMESPACE/NAME",
    "all": "submit: [prod]\nsubmitters: [airflow/*]  # error[invalid-value]",
    "system": "submit: [prod]\nsubmitters: [kube-system/job-controller]  # error[invalid-value]: outside kube-system",
}


def test_a_bad_grant_is_refused_at_its_line(lab):
    allow_submit(lab, "team", ["prod"])
    lab.add("environments/dev.yaml", "Environment", "dev", "clusters: [main]")
    for name, grant in GRANTS.items():
        lab.tenant(f"t-{name}", QUOTA + grant)
    assert_as_marked(lab, lab.check())


def test_no_tenant_adopts_the_guards_namespace(lab):
    lab.tenant("nlp", f"{QUOTA}namespaces: {{prod: gpuplane-guard-prod}}  # error[reserved-name]")
    assert_as_marked(lab, lab.check())
    allow_submit(lab, "team", ["prod"])
    assert_as_marked(lab, lab.check(), "tenants/")


def test_the_guard_needs_cert_manager_but_not_on_openshift(lab):
    lab.tenant(
        "nlp", f"{QUOTA}submit: [prod]  # error[missing-addon]: cert-manager, which cluster main lacks"
    )
    assert_as_marked(lab, lab.check())
    lab.set(PLATFORM, "main", distribution="openshift")
    assert lab.check().findings == []


def test_policies_from_before_submit_cannot_guard_it(lab):
    shutil.rmtree(lab.root / "policies/rules/submitted")
    assert lab.check().findings == []
    lab.set(PLATFORM, "main", addons=["cert-manager"])
    lab.tenant("nlp", f"{QUOTA}submit: [prod]  # error[no-guard]: run gpuplane init --upgrade")
    assert_as_marked(lab, lab.check())


@pytest.mark.parametrize(
    ("size", "places"), [(900_000, []), (900_001, [("no-guard", "policies/long.rego", 1)])]
)
def test_a_policy_must_fit_in_a_config_map(lab, size, places):
    text = "package long\n\n" + "# A list of exceptions.\n" * size
    lab.write("policies/long.rego", text[: size - 1] + "\n")
    assert lab.check().findings == []
    allow_submit(lab, "team", ["prod"])
    assert lab.check().places == places


def test_published_work_leaves_half_of_the_objects_to_submitted_work(lab):
    for name, count in (("a", 167), ("b", 167), ("c", 166)):
        add(
            lab,
            name,
            manifest(
                job(), *(raw("v1", "Service", "spec: {clusterIP: None}", f"s{n}") for n in range(count))
            ),
        )
    allow_submit(lab, "team", ["prod"])
    assert lab.check().findings == []
    add(lab, "d", manifest(job(), raw("v1", "Service", "spec: {clusterIP: None}")))
    [finding] = lab.check().findings
    assert (finding["rule"], finding["file"]) == ("too-large", "tenants/team/d.yaml")
    assert finding["message"] == "team has submit, and so may publish only 500 of Service"
    lab.set("tenants/team/tenant.yaml", "team", submit=[])
    assert lab.check().findings == []
