"""Finding, loading and containing plugins."""
