"""Refuses what is past a fixed limit of Argo CD, the API server, Kueue, the container runtime or the kernel.

Start at `check.py`. `objects.py` has the limits of what is applied, and `containers.py` those of what is started.
"""
