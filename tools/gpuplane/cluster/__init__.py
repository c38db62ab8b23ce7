"""Live clusters. The `kubernetes` package is imported only when a connection is made."""
