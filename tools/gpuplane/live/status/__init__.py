"""`status` shows what runs, what waits, and why.

Start at `observer.py`. `phases.py` decides a component's phase, and `reading.py` reads the cluster.
"""
