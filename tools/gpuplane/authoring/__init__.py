"""Holds the commands that write sources: `init`, `init --upgrade`, `new`, `set` and `schemas editor`.

Start at `init.py`, `upgrade.py`, `edit.py` or `editors.py`. `source_edit.py` changes a value in a YAML file and
keeps its layout. `starter/` holds the sources of a new repository, and `presets/` what differs for
`--distribution`.
"""
