"""The types and arithmetic that several features share. It does no I/O, and the date is passed in.

Start at `platform.py`, `components.py` and `manifests.py`. `rules/` lists the rules.
"""
