"""Describes what depends on where a cluster runs: its distribution, and how its autoscaler provides nodes."""
