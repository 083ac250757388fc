"""Tasks from issues, on a forge or in an export."""
