"""The daemon, and the client that starts and calls it."""
