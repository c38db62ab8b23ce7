"""The commands that read or change a running cluster, one package for each.

`desired.py` gives them what an environment's clusters should contain. `objects.py`, `managers.py` and
`ownership.py` read live objects, and `uncounted.py` finds pods that run without quota.
"""
