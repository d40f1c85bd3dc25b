"""Keeping the values of the caller's variables out of what is stored or answered."""
