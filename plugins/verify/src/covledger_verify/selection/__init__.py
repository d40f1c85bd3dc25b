"""Which tests run first, and whether their results can be believed."""
