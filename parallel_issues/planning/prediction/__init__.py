"""Predicts the files that a task will change. Start at `likelihood`."""
