"""From live objects to how each component and quota is doing. Nothing here sends a request."""
