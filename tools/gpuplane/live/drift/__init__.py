"""`drift` shows how a cluster differs from what is published, and `apply` undoes the differences.

Start at `survey.py`, and then `apply.py`.
"""
