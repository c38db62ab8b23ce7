"""Refuses objects that the API server would refuse.

Start at `check.py`.
"""
