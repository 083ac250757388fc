"""Tasks that a planning agent makes of a description (`--describe`)."""
