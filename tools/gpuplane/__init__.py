"""Run a shared GPU cluster from git."""

__version__ = "0.2.0"
