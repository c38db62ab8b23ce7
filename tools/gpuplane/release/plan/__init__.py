"""`plan`, and the plan of a dry run: what a change does to runs, services, quota and access.

Start at `compare.py`, which makes a `Snapshot` before and after. `consequences.py` lists what their difference does.
"""
