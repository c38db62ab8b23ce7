"""Runs the repository's Rego policies, and checks the policies and their waivers.

Start at `verdicts.py`. `context.py` makes the data that policies read.
"""
