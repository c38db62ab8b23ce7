import pytest

from gpuplane.gate.schemas.built_in import _definitions, is_built_in, kind_schema

VERSIONS = [f"1.{minor}" for minor in range(25, 38)]


def problems(version, **fields):
    spec = {"containers": [{"name": "main"}]} | fields
    return kind_schema(version, "v1", "Pod").violations({"apiVersion": "v1", "kind": "Pod", "spec": spec})


@pytest.mark.parametrize("version", VERSIONS)
def test_a_version_refuses_a_field_that_came_later(version):
    assert problems(version) == []
    for field, value, since in (("schedulingGates", [], "1.26"), ("resources", {}, "1.32")):
        expected = [("spec", field)] if version < since else []
        assert [problem.path for problem in problems(version, **{field: value})] == expected


def test_each_version_has_its_own_definitions_and_others_get_the_nearest():
    assert len({str(_definitions(version)) for version in VERSIONS}) == len(VERSIONS)
    assert _definitions("1.99") == _definitions(VERSIONS[-1])
    assert _definitions("v1.34.2") == _definitions("1.34")


def test_a_kind_is_known_from_the_version_that_added_it():
    assert kind_schema("1.33", "resource.k8s.io/v1", "ResourceClaimTemplate") is None
    assert kind_schema("1.34", "resource.k8s.io/v1", "ResourceClaimTemplate")
    assert is_built_in("resource.k8s.io", "1.33")
    assert not is_built_in("kueue.x-k8s.io", "1.33")


def test_a_missing_field_is_explained_by_its_description():
    [problem] = problems("1.34", containers=[{}])
    assert problem.help.startswith("Name of the container")


def test_an_integer_must_fit_its_format():
    [problem] = problems("1.34", priority=2**31)
    assert "at most 2147483647" in problem.message
