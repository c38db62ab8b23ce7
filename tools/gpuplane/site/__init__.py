"""Holds the command `site`, which writes the static portal and the entities for Backstage.

Start at `generate.py`. The pages' HTML is in `templates/`.
"""
