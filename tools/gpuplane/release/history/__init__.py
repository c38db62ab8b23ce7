"""`history`: what each environment runs, what waits to be released to it, and its past releases.

Start at `read.py`.
"""
