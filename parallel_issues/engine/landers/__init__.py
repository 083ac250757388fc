"""The two ways in which green work reaches the target."""
