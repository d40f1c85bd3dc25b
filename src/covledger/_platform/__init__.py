"""What differs between operating systems. docs/reference/runs.md says which have been tested."""
