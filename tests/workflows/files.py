"""The workflow files, and the programs that their tests need."""

from pathlib import Path

import yaml

from gpuplane.engines.programs import locate, read_pins
from tests.support.repo import PROJECT

WORKFLOWS = sorted(path.name for path in PROJECT.glob(".github/workflows/*.yaml"))


def workflow(name):
    content = yaml.safe_load((PROJECT / ".github/workflows" / name).read_text("utf-8"))
    # PyYAML reads the key `on` as true.
    content["on"] = content.pop(True)
    return content


def runner_program(name):
    return locate(read_pins(Path(__file__).with_name("programs.toml"))[name])
