"""Finds what in a tenant's namespace would refuse or change its pods. `doctor` and `import` both report it.

Start at `find.py`. Only `dry_run.py` needs a cluster.
"""
