"""The commands that act on one run: `rerun` and `retire`, a module each."""
