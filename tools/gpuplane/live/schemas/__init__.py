"""`schemas pull` stores the schemas of a cluster's custom kinds, for `gate/schemas/` to read.

Start at `pull.py`.
"""
