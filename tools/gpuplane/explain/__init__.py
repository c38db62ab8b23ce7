"""Holds the command `explain`, which describes a type, trait or rule, or shows how a component is built.

Start at `topics.py` for the first, and at `components.py` for the second.
"""
