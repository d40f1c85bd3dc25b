"""The command line. It imports neither DuckDB, Litestar nor the MCP SDK."""
