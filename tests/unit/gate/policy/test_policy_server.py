import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3

from gpuplane.gate.policy.evaluate import PolicyInput, evaluate
from gpuplane.model.errors import OutsideError, UsageError
from tests.testbed.opa import opa_server
from tests.unit.gate.policy.policy_samples import PLAIN_POLICY, alone, context, job, mixed_batches, shipped

THEIRS = 'package main\n\ndeny contains "a rule that was on the server" if true\n'


@pytest.fixture(scope="module")
def server(servers, tmp_path_factory):
    with opa_server(tmp_path_factory.mktemp("opa")) as url:
        assert urllib3.request("PUT", f"{url}/v1/policies/theirs", body=THEIRS).status == 200
        data = {"registries": ["example.com"]}
        assert urllib3.request("PUT", f"{url}/v1/data/gpuplane", json=data).status == 204
        yield url


@pytest.fixture
def url(server):
    """The server, which each test must leave as it found it."""
    before = [urllib3.request("GET", f"{server}/v1/{part}").json() for part in ("policies", "data")]
    yield server
    assert [urllib3.request("GET", f"{server}/v1/{part}").json() for part in ("policies", "data")] == before


def test_concurrent_runs_each_get_the_verdicts_of_the_program(url):
    sets = [shipped(), alone(ours=PLAIN_POLICY)]
    expected = [evaluate(policies, mixed_batches()) for policies in sets]
    assert [] != expected[0].verdicts != expected[1].verdicts
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda policies: evaluate(policies, mixed_batches(), url), sets)) == expected


@pytest.mark.parametrize("body", ["to_number(input.kind) > 1", "unknown(1)", "opa.runtime().env"])
def test_a_rule_that_errs_fails_at_its_line(url, body):
    policies = alone(ours=f'package main\n\ndeny contains "x" if {body}')
    [finding] = evaluate(policies, [PolicyInput(context(), [job()])], url).findings
    assert (finding.origin.file, finding.span.line) == ("policies/ours.rego", 3)


def test_a_server_that_wants_a_token(servers, tmp_path, monkeypatch):
    access = tmp_path / "access.rego"
    access.write_text('package system.authz\ndefault allow := false\nallow if input.identity == "sesame"')
    policies, batches = alone(ours=PLAIN_POLICY), [PolicyInput(context(), [job()])]
    with opa_server(tmp_path, "--authentication=token", "--authorization=basic", access) as url:
        with pytest.raises(OutsideError, match="refused"):
            evaluate(policies, batches, url)
        monkeypatch.setenv("GPUPLANE_OPA_TOKEN", "ses\name")
        with pytest.raises(
            UsageError, match=r"^GPUPLANE_OPA_TOKEN must contain only the token, without spaces$"
        ):
            evaluate(policies, batches, url)
        monkeypatch.setenv("GPUPLANE_OPA_TOKEN", "sesame")
        assert evaluate(policies, batches, url) == evaluate(policies, batches)


def test_an_unreachable_server():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(OutsideError, match=r"cannot reach the OPA server at .*: connection refused"):
            evaluate(alone(ours=PLAIN_POLICY), [], f"http://127.0.0.1:{closed.getsockname()[1]}")


@pytest.mark.parametrize("text", ["opa.invalid:8181", "ftp://opa.invalid", "http://opa.invalid:port", ""])
def test_a_malformed_url(text):
    with pytest.raises(UsageError, match="--opa-url"):
        evaluate(alone(ours=PLAIN_POLICY), [], text)
