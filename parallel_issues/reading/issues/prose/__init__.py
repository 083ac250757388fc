"""Reads one sentence: `scanner` finds its `tokens`, and `relations` and `path_mentions` say what they mean."""
