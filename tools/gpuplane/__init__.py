"""Run a shared GPU cluster from git."""

__version__ = "0.4.0"
