"""From a file's uses to its edges."""
