"""The mutants of Python, and the harness that tries them."""
