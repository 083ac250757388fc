"""Tasks from a pasted list (`--list`)."""
