"""`site`: the static portal, and entities for Backstage.

Start at `generate.py`. The pages' HTML is in `templates/`.
"""
