import pytest

from tests.live.cost.fleet import fleet


@pytest.fixture(scope="session")
def platform(tmp_path_factory):
    """Tests leave it as it is."""
    return fleet(tmp_path_factory.mktemp("fleet"))


@pytest.fixture(scope="session")
def monitored(platform):
    result = platform.render()
    assert result.findings == [], result.out
    return result


@pytest.fixture(autouse=True)
def _no_proxy_or_token(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("GPUPLANE_PROMETHEUS_TOKEN", raising=False)
