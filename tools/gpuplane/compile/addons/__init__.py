"""Renders what only clusters with a certain operator get: `gpu_operator.py`, and OpenShift's Kueue and dashboard."""
