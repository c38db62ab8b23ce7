"""`import`: turns an existing Kueue set-up into sources, and reports what differs.

Start at `run.py`, and then `convert.py`.
"""
