"""What costs can be grouped by. Apart from the other types of cost, so that `--help` need not import those."""

DIMENSIONS = ("tenant", "cost-center", "environment", "cluster", "namespace", "component", "type", "hardware")
