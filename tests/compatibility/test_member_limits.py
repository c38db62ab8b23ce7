"""An upgrade brings the limits on members to every environment."""

import pytest

from tests.compatibility.stored import release_everywhere, upgrade
from tests.release.small import ENVS

pytestmark = pytest.mark.slow
LIMITS = "clusters/main/shared/members.yaml"


def test_the_limits_on_members_are_released_after_an_upgrade(stored):
    assert not any(LIMITS in stored.files_at(f"env/{env}", remote=True) for env in ENVS)
    upgrade(stored)
    release_everywhere(stored)
    assert all(LIMITS in stored.files_at(f"env/{env}", remote=True) for env in ENVS)
