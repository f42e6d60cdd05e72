"""A module for each command: its help as the docstring, `configure(parser)` and `run(args)`."""
