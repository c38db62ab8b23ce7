"""`status`: what runs, what waits, and why.

Start at `observer.py`. `phases.py` decides a component's phase, and `requests.py` reads the cluster.
"""
