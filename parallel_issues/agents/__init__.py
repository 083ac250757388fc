"""One file per agent: its command line and how to read its events."""
