"""The DuckDB stores."""
