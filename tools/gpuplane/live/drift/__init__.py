"""`drift` and `apply`: how a cluster differs from what is published, and undoing that.

Start at `survey.py`, and then `apply.py`.
"""
