"""The forge, on GitHub's API."""
