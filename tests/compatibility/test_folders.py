"""A run that the old gpuplane published keeps its checkpoints through an edit that only schedules it."""

import re

import pytest

from tests.compatibility.stored import lasting_work, release_everywhere, upgrade
from tests.release.small import ENVS

pytestmark = pytest.mark.slow


def test_the_folder_is_kept_by_an_edit_that_is_released_with_the_upgrade(stored, before):
    upgrade(stored)
    stored.edit("tenants/nlp/pretrain.yaml", "priority: high", "attempt: 2\n  timeLimit: 7d")
    stored.edit("tenants/nlp/pretrain.yaml", "within: rack", "within: rack, required: false")
    stored.merge()
    release_everywhere(stored)
    after = lasting_work(stored)
    for key in (f"{env}/nlp/pretrain" for env in ENVS):
        [old], [new] = (re.findall(rb"subPath: (pretrain-\w+)", work[key][1]) for work in (before, after))
        assert after[key][0] != before[key][0]
        assert new == old
