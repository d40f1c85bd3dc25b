"""The `archaeology_*` tools."""
