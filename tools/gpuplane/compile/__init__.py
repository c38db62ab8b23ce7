"""Stage: from documents to Kubernetes objects."""
