"""Git: source trees from commits, environment branches, and the remote."""
