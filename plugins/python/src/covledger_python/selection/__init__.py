"""What an edit of Python can affect, for `verify`."""
