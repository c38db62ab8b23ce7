"""A working folder or a change, as input to a build: `check`, `render` and `codeowners`.

Start at `check.py`, and then `change.py` for `check --base`. `branches.py` reads what each environment has published.
"""
