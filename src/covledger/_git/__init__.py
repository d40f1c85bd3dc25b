"""Read-only access to git. Nothing here writes into a repository."""
