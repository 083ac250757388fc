"""Reads one sentence: its `tokens`, its `relations` between issues, and its `path_mentions`."""
