"""A working folder or a change, as input to a build: `check`, `render` and `codeowners`.

Start at `check.py`. `branches.py` opens what each environment has published.
"""
