"""`doctor` compares what `platform/` declares with the real clusters.

Start at `examine.py`, which lists the checks.
"""
