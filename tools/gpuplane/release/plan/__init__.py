"""`plan`, and the plan of a dry run: what a change does to runs, services, quota and access.

Start at `compare.py`, and then `consequences.py`.
"""
