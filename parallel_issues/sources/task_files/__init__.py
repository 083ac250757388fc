"""Tasks from a folder of Markdown files (`--tasks`)."""
