"""Which variables a project wants, so that no test goes on without one that was withheld."""
