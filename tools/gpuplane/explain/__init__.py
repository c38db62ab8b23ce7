"""`explain`: what a type, trait or rule is, and what becomes of a component.

Start at `topics.py` for the first, and at `components.py` for the second.
"""
