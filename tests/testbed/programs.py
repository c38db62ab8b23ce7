"""The pinned servers and tools that tests run."""

from pathlib import Path

from gpuplane.engines.programs import locate, read_pins


def program(name: str) -> Path:
    """The path of a program in `programs.toml`, which is installed on first use."""
    return locate(read_pins(Path(__file__).with_name("programs.toml"))[name])
