"""`status` shows what runs, what waits, and why.

Start at `observer.py`. `phases.py` decides a component's phase, `history.py` adds what has gone wrong so far, and
`reading.py` reads the cluster.
"""
