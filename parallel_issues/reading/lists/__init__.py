"""A pasted list, to its items and the order between them. Start at `items`."""
