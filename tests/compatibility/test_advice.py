"""With the old catalogue, no help ends in a refusal without a way out, or in a value that silently stays text."""

import pytest

from tests.compatibility.stored import upgrade

pytestmark = pytest.mark.slow

SERVICE = "type: inference-service\ngpus: 1\n"
ADDED = {
    "claim": "type: volume\nexistingClaim: old\nstorageClass: shared",
    "surging": SERVICE + "rollout: surge",
    "referring": "envVars: {A: $(HOME)/a}",
    "escaping": "envVars: {A: $$(HOME)}",
    "password": "envVars: {A: Pa$$W0rd}",
    "shell": "envVars: {A: $HOME/a}",
}


def advised(repo):
    """Returns, by added component with findings, whether they all advise the upgrade."""
    found = {}
    for finding in repo.check("--env", "dev").findings:
        if (name := finding["file"].rpartition("/")[2].removesuffix(".yaml")) in ADDED:
            found[name] = found.get(name, True) and "gpuplane init --upgrade" in finding["help"]
    return found


def test_findings_advise_the_upgrade_until_it_is_made(stored):
    for name, spec in ADDED.items():
        stored.component("vision", name, f"{spec}\nenv: dev")
    assert advised(stored) == {name: True for name in ADDED if name != "password"}
    upgrade(stored)
    assert advised(stored) == {"shell": False}
