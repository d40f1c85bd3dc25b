"""A whole run in parts, for the jobs of a CI system's matrix."""
