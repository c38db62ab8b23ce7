"""Runs CUE, Jsonnet, OPA and JSON Schema, and the processes that builds use.

Each engine has a module of its name. `programs.py` finds or installs `cue` and `opa`.
"""
