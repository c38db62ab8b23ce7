"""Lists what costs can be grouped by. It is a module of its own, so that `--help` need not import the rest."""

DIMENSIONS = ("tenant", "cost-center", "environment", "cluster", "namespace", "component", "type", "hardware")
