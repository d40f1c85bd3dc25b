"""The mutants of JavaScript and TypeScript, and the harnesses that try them."""
