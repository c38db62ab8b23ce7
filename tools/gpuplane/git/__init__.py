"""Reads commits as source trees, writes commits, and moves branches here and on the remote.

Start at `repository.py`.
"""
