"""Making, storing and reading ledgers."""
