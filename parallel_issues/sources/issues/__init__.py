"""Tasks from issues, on GitHub or in an export."""
