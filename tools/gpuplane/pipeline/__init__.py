"""The build: from a source tree to findings and files.

Start at `steps.py`, which lists the steps in order. `build.py` runs them on all tenants, in batches, and ends with
the last check, in `losses.py`.
"""
