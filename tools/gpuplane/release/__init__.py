"""Releases: `publish`, `promote`, `rollback`, `verify`, `history` and `plan`.

Start at `publish.py`. `requests.py`, `promotion.py` and `rollback.py` choose the commits, `candidate.py` builds them,
`holding_back.py` leaves out what is refused, and `branch_files.py` finds what that changes on the branch.
`model/release.py` describes the states of a release.
"""
