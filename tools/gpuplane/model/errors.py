"""Failures that end a command. Problems in the sources are findings instead, so that all are reported."""


class GpuplaneError(Exception):
    """A failure whose message is complete enough to show without a traceback."""

    exit_code = 1


class RefusalError(GpuplaneError):
    """The request is understood, and gpuplane will not carry it out."""


class UsageError(GpuplaneError):
    """The command line asks for something that does not exist or makes no sense."""

    exit_code = 2


class OutsideError(GpuplaneError):
    """Something outside the sources failed: a program, the network, the disk."""

    exit_code = 3
