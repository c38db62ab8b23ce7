"""The reason and the fix of each of gpuplane's own rules."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import yaml

from gpuplane.model.rules import Rule


@cache
def own_rules() -> Mapping[str, Rule]:
    """By id, with those of a group together."""
    groups = yaml.load(Path(__file__).with_name("rules.yaml").read_bytes(), yaml.CSafeLoader)
    return {
        name: Rule(name, group, **texts) for group, rules in groups.items() for name, texts in rules.items()
    }
