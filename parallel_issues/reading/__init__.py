"""Text to dependencies, files, criteria and sizes. Pure."""
