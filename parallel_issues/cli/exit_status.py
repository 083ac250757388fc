"""The exit statuses other than 0."""

ATTENTION, USAGE, BUG, INTERRUPTED = 1, 2, 3, 130
