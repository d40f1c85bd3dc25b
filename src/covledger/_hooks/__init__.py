"""What the records of the host's own hooks are given, and what they return."""
