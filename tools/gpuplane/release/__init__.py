"""Releases: `publish`, `promote`, `rollback`, `verify` and `history`.

Start at `publish.py`. `requests.py` and `rollback.py` choose the commits, and `candidate.py` builds them.
"""
