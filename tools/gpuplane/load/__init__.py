"""The first stage: reads a source tree into checked documents.

Start at `platform.py` and `components.py`. `source_kinds.py` lists the kinds, and `shapes.yaml` their fields.
"""
