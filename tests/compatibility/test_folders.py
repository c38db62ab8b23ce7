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


def test_the_folder_is_found_again_after_a_mistake_that_is_released_with_the_upgrade(stored, before):
    upgrade(stored)
    for old, new in (("priority: high", "retries: 7\n  files: {/mistake: x}"), ("files: {/mistake: x}", "")):
        stored.edit("tenants/nlp/pretrain.yaml", old, new)
        stored.merge()
        stored.report("publish", "dev", "--push", *(["--resume"] if new else []))
    [old], [new] = (
        re.findall(rb"subPath: (pretrain-\w+)", work["dev/nlp/pretrain"][1])
        for work in (before, lasting_work(stored))
    )
    assert new == old
